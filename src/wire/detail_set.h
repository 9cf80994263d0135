/* Chooses the busiest details of one type, in fixed memory. The caller keeps their names, by index. */
#pragma once

#include "wire/events.h"

#define DETAIL_OTHER "other"

enum { DETAILS_MAX = 64, DETAIL_OTHER_INDEX = DETAILS_MAX, DETAIL_CANDIDATES = 256 };

struct detail_tally {
	uint64_t hash;
	double count; /* halved now and then */
};

/* Starts as zeros. */
struct detail_set {
	struct detail_tally chosen[DETAILS_MAX], candidates[DETAIL_CANDIDATES];
	uint64_t held; /* a bit for each index that was given since the last release */
	unsigned n_chosen, n_since_halving;
};

/* Counts the events, and returns their detail's index, or DETAIL_OTHER_INDEX. An index may pass to another
 * detail, but only after a release. */
size_t detail_set_add(struct detail_set *set, struct text detail, uint64_t count);

/* Call it when all that was gathered under the indices has been sent. */
static inline void detail_set_release(struct detail_set *set)
{
	set->held = 0;
}
