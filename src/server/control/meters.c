#include "server/control/meters.h"

#include <math.h>

#define RANGE_DB 60.0F
#define FALL_DB_PER_S 40.0F
#define STEPS 60

static void update_load(struct meters *meters, int64_t busy_ns, int64_t now_ns)
{
	if (now_ns - meters->load_updated_ns < NS_PER_S)
		return;
	meters->load = (double)(busy_ns - meters->busy_ns) / (double)(now_ns - meters->load_updated_ns);
	meters->busy_ns = busy_ns;
	meters->load_updated_ns = now_ns;
}

void meters_update(struct meters *meters, struct live_engine *live, int64_t now_ns)
{
	const float fall = FALL_DB_PER_S / RANGE_DB * (float)(now_ns - meters->updated_ns) / NS_PER_S;

	meters->updated_ns = now_ns;
	update_load(meters, live->busy_ns, now_ns);
	for (int i = 0; i <= METER_MASTER; i++) {
		const float peak = atomic_exchange(&live->peak[i], 0);
		const float share = peak > 0 ? 1 + 20 * log10f(peak) / RANGE_DB : 0;

		meters->share[i] = CLAMP(MAX(share, meters->share[i] - fall), 0, 1);
	}
}

float meters_read(const struct meters *meters, int meter)
{
	return roundf(meters->share[meter] * STEPS) / STEPS;
}
