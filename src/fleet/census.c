#include "fleet/census.h"

#include "base/clock.h"

#define ROUND_NS (5 * NS_PER_S)

void census_count(struct census *census, uint16_t *mark, int64_t ns)
{
	if (!census->round || ns - census->since_ns >= ROUND_NS) {
		census->n_before = ns - census->since_ns < 2 * ROUND_NS ? census->n_now : 0;
		census->n_now = 0;
		census->since_ns = ns;
		census->round = (uint16_t)(census->round % UINT16_MAX + 1);
	}
	census->n_now += *mark != census->round;
	*mark = census->round;
}

bool census_includes(const struct census *census, uint16_t mark)
{
	return mark == census->round || (mark + 1 == census->round && census->n_before > census->n_now);
}
