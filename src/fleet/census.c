#include "fleet/census.h"

void census_begin_round(struct census *census, int64_t ns)
{
	census->n_before = ns - census->since_ns < 2 * CENSUS_ROUND_NS ? census->n_now : 0;
	census->n_now = 0;
	census->since_ns = ns;
	census->round = (uint16_t)(census->round % UINT16_MAX + 1);
}
