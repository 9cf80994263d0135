/* Exact figures for the cogs that an overview picked out, and for some of them a series over time. */
#pragma once

#include "cli/report/overview.h"
#include "insight/history.h"

enum { LANES_MAX = 40, LANE_BINS_MAX = 600, LANES_COGS_MAX = 256 };

struct listed_cog {
	uint64_t hash;
	struct text type, source;
	enum unit unit;
	struct totals total;
	struct totals *lane; /* or NULL */
};

/* Starts as zeros. */
struct lanes {
	int64_t start_ns, bin_ns;
	size_t n_bins, n_cogs;
	double n_events;
	struct listed_cog cog[LANES_COGS_MAX], *slot[4 * LANES_COGS_MAX];
	struct totals lane[LANES_MAX][LANE_BINS_MAX];
	struct totals rest[LANE_BINS_MAX]; /* every cog without a lane */
};

/* Borrows the overview's names. The times are those of the events to come. */
void lanes_init(struct lanes *lanes, const struct overview *overview, int64_t start_ns, int64_t length_ns);
void lanes_add(struct lanes *lanes, const struct events *events);

/* An index into cog, or -1. */
int lanes_find(const struct lanes *lanes, struct text type, struct text source);
