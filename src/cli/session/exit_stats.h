/* What a server heard between two moments, in a few lines on standard error. */
#pragma once

#include "cli/client/stats.h"
#include "cli/common/profiling.h"

/* Starts zeroed. */
struct exit_stats {
	bool has_begun;
	struct address osc;
	int64_t began_ns;
	struct stats before;
	struct source_set sources; /* the run's own, whose stacks say where its time went */
	bool is_shared;            /* the server may hear other programs too */
};

/* Returns whether a server answers at that OSC address. */
bool exit_stats_begin(struct exit_stats *exit_stats, const char *osc);

/* Prints it, if it has begun, and frees it. */
void exit_stats_end(struct exit_stats *exit_stats);

void exit_stats_free(struct exit_stats *exit_stats);
