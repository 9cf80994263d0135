/* The verbs of "earshot ctl" that change something, as OSC messages. */
#pragma once

#include "base/options.h"

#include <lo/lo.h>

struct ctl_request {
	char address[1024];
	bool may_set_controls;
	lo_message message; /* NULL without memory */
};

/* From the verb and arguments among the operands. Exits on wrong usage. */
void ctl_request_parse(struct ctl_request *request, const struct options *options);
