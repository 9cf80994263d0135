/* A first reading of a score: what stood out in all of it, and which cogs were busiest. Bounded memory. */
#pragma once

#include "insight/change.h"
#include "score/excerpt.h"

struct preset;

enum { OVERVIEW_SURPRISES_MAX = 200, OVERVIEW_COGS_MAX = 8192 };

struct cog_count {
	uint64_t hash;
	double count; /* 0 for a free place; an upper bound once the overview is crowded */
	struct kept_text type, source;
};

/* Starts as zeros. */
struct overview {
	size_t n_surprises, n_cogs;
	bool has_more_surprises, has_more_cogs;
	struct change surprise[OVERVIEW_SURPRISES_MAX]; /* the causes of each incident in turn, on the score's
	                                                   clock */
	bool is_first_cause[OVERVIEW_SURPRISES_MAX];
	struct cog_count cog[OVERVIEW_COGS_MAX]; /* busiest first */
};

uint64_t overview_hash(struct text type, struct text source);

/* Reads from from_ns to end_ns, which is included, and rewinds the score. Returns 0 or -errno. */
int overview_read(struct overview *overview, struct score *score, const struct preset *preset,
                  int64_t from_ns, int64_t end_ns, struct problem *problem);
