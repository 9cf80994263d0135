/* Which tally of one run is which of the other. */
#pragma once

#include "insight/compare/summary.h"

/* One of the two is NULL for what appeared or went. */
struct pair {
	const struct tally *before, *after;
};

/* Starts as zeros. Each service's pair is followed by those of its details, and then of its sources. */
struct pairs {
	struct pair *pair;
	size_t length;
};

/* Services pair by program; failing that by the program without its digits, and then by type alone, where
 * that leaves no doubt. Sources pair by name, and the rest in order of their medians. Returns 0 or -ENOMEM.
 */
int pairs_find(struct pairs *pairs, const struct summary *before, const struct summary *after);
void pairs_release(struct pairs *pairs);

static inline const struct tally *pair_latest(const struct pair *pair)
{
	return pair->after ? pair->after : pair->before;
}

static inline bool pair_is_whole(const struct pair *pair)
{
	return pair->before && pair->after;
}

/* An older recording may not know it. */
static inline enum unit pair_unit(const struct pair *pair)
{
	return pair->before && pair_latest(pair)->unit == UNIT_NONE ? pair->before->unit
	                                                            : pair_latest(pair)->unit;
}

/* Whether their qualities measure the same thing. */
static inline bool pair_is_comparable(const struct pair *pair)
{
	return pair_is_whole(pair) &&
	       (pair->before->unit == UNIT_NONE || pair->before->unit == pair_unit(pair));
}
