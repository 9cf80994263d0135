#include "fleet/distinct_count.h"

void distinct_count_begin_round(struct distinct_count *heard, int64_t ns)
{
	heard->n_before = ns - heard->since_ns < 2 * DISTINCT_COUNT_ROUND_NS ? heard->n_now : 0;
	heard->n_now = 0;
	heard->since_ns = ns;
	heard->round = (uint16_t)(heard->round % UINT16_MAX + 1);
}

void distinct_count_add_many(struct distinct_count *heard, uint16_t *mark, uint16_t *n_counted, uint16_t n,
                             int64_t ns)
{
	if (!heard->round || ns - heard->since_ns >= DISTINCT_COUNT_ROUND_NS)
		distinct_count_begin_round(heard, ns);
	if (*mark != heard->round)
		*n_counted = 0;
	*mark = heard->round;
	if (n > *n_counted) {
		heard->n_now += n - *n_counted;
		*n_counted = n;
	}
}
