/* How much each source has lately asked of the server, and so which must be thinned when there is too much.
 * No I/O; one thread at a time. */
#pragma once

#include "base/text.h"

#include <stdint.h>

enum {
	/* The ticks and runs that may be on their way to the ear at once: five eighths of the schedule. */
	LOADS_BUDGET = 81920,
	/* A source that asks for fewer is never thinned. The voices' cue budget bounds a crowd of them. */
	LOAD_QUIET = 256,
};

/* Sums that fade by 1/e in a fifth of a second, or for parts in that plus the delay. */
struct load {
	int64_t as_of_ns;
	float parts;   /* ticks and runs */
	float merging; /* what thinning them has cost; the caller adds to it */
};

struct loads;

/* The seed keeps a sender from choosing a name that shares another's load. NULL without memory. */
struct loads *loads_new(int64_t delay_ns, uint64_t seed);
void loads_free(struct loads *loads);

/* A source's load as of now. All its senders share it. */
struct load *loads_find(struct loads *loads, struct text source, int64_t now_ns);

/* Adds to the load that was last found. Returns whether that source, together with all that are no louder,
 * asks for more than this share of the budget. */
bool loads_add(struct loads *loads, struct load *load, size_t n_parts, float budget_share);
