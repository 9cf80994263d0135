/* What a server heard between two moments, in a few lines on standard error. */
#pragma once

#include "cli/client/stats.h"

/* Starts zeroed. */
struct summary {
	bool has_begun;
	struct address osc;
	struct stats before;
};

/* Returns whether a server answers at that OSC address. */
bool summary_begin(struct summary *summary, const char *osc);

/* Prints it, if it has begun, and frees it. */
void summary_end(struct summary *summary);

void summary_free(struct summary *summary);
