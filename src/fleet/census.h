/* How many different members have been heard in the last five to ten seconds, without a list of them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Starts as zeros. */
struct census {
	int64_t since_ns;
	uint32_t n_now, n_before;
	uint16_t round;
};

/* Each member keeps its own mark, which starts as 0. */
void census_count(struct census *census, uint16_t *mark, int64_t ns);

/* Whether the member with that mark is among those of census_size(). */
bool census_includes(const struct census *census, uint16_t mark);

static inline uint32_t census_size(const struct census *census)
{
	return census->n_now > census->n_before ? census->n_now : census->n_before;
}
