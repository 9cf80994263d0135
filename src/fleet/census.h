/* How many different members have been heard in the last five to ten seconds, without a list of them. */
#pragma once

#include "base/clock.h"

#include <stdbool.h>
#include <stdint.h>

#define CENSUS_ROUND_NS (5 * NS_PER_S)

/* Starts as zeros. */
struct census {
	int64_t since_ns;
	uint32_t n_now, n_before;
	uint16_t round;
};

void census_begin_round(struct census *census, int64_t ns);

/* Each member keeps its own mark, which starts as 0. */
static inline void census_count(struct census *census, uint16_t *mark, int64_t ns)
{
	if (!census->round || ns - census->since_ns >= CENSUS_ROUND_NS)
		census_begin_round(census, ns);
	census->n_now += *mark != census->round;
	*mark = census->round;
}

/* Whether the member with that mark is among those of census_size(). */
static inline bool census_includes(const struct census *census, uint16_t mark)
{
	return mark == census->round || (mark + 1 == census->round && census->n_before > census->n_now);
}

static inline uint32_t census_size(const struct census *census)
{
	return census->n_now > census->n_before ? census->n_now : census->n_before;
}
