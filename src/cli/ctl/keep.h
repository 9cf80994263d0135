/* earshot ctl keep: copies what a server remembers into a recording. */
#pragma once

#include "net/address.h"

struct keep_request {
	const char *path;
	int64_t length_ns;
	bool may_replace, as_json;
};

/* Returns the exit status. */
int keep_save(const struct address *osc, const struct keep_request *request);
