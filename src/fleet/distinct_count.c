#include "fleet/distinct_count.h"

void distinct_count_begin_round(struct distinct_count *heard, int64_t ns)
{
	heard->n_before = ns - heard->since_ns < 2 * DISTINCT_COUNT_ROUND_NS ? heard->n_now : 0;
	heard->n_now = 0;
	heard->since_ns = ns;
	heard->round = (uint16_t)(heard->round % UINT16_MAX + 1);
}
