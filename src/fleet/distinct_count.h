/* How many different members have been heard in the last five to ten seconds, without a list of them. */
#pragma once

#include "base/clock.h"

#include <stdbool.h>
#include <stdint.h>

#define DISTINCT_COUNT_ROUND_NS (5 * NS_PER_S)

/* Starts as zeros. */
struct distinct_count {
	int64_t since_ns;
	uint32_t n_now, n_before;
	uint16_t round;
};

void distinct_count_begin_round(struct distinct_count *heard, int64_t ns);

/* Each member keeps its own mark, which starts as 0. */
static inline void distinct_count_add(struct distinct_count *heard, uint16_t *mark, int64_t ns)
{
	if (!heard->round || ns - heard->since_ns >= DISTINCT_COUNT_ROUND_NS)
		distinct_count_begin_round(heard, ns);
	heard->n_now += *mark != heard->round;
	*mark = heard->round;
}

/* For a member that stands for n. It also keeps how many it has been counted as in this round. */
void distinct_count_add_many(struct distinct_count *heard, uint16_t *mark, uint16_t *n_counted, uint16_t n,
                             int64_t ns);

/* Whether the member with that mark is among those of distinct_count_size(). */
static inline bool distinct_count_includes(const struct distinct_count *heard, uint16_t mark)
{
	return mark == heard->round || (mark + 1 == heard->round && heard->n_before > heard->n_now);
}

static inline uint32_t distinct_count_size(const struct distinct_count *heard)
{
	return heard->n_now > heard->n_before ? heard->n_now : heard->n_before;
}
