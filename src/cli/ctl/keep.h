/* earshot ctl keep: copies what a server remembers into a recording. */
#pragma once

#include "net/address.h"
#include "score/score.h"

struct keep_request {
	const char *path;
	int64_t length_ns;
	bool may_replace, as_json;
};

/* Returns the exit status. */
int keep_save(const struct address *osc, const struct keep_request *request);

/* The same recording as a score, which leaves no file. Returns 0 or -errno. */
int keep_open(struct score **out, const struct address *osc, int64_t length_ns, struct problem *problem);
