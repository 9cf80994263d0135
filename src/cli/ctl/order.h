/* The verbs of "earshot ctl" that change something, as OSC messages. */
#pragma once

#include "base/options.h"

#include <lo/lo.h>

struct ctl_order {
	char address[1024];
	lo_message message; /* NULL without memory */
};

/* From the verb and arguments among the operands. Exits on wrong usage. */
void ctl_order_parse(struct ctl_order *order, const struct options *options);
