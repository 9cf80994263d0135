#include "fleet/quantiles.h"

#include "base/macros.h"

#define WEIGHT_MIN 1e-3F

void quantiles_add(struct quantiles *norm, float position, float value, float weight)
{
	const int index = (int)CLAMP(position * QUANTILES_BUCKETS, 0, QUANTILES_BUCKETS - 1);

	norm->bucket[index].weight += weight;
	norm->bucket[index].sum += weight * value;
}

void quantiles_settle(struct quantiles *norm, float tail)
{
	float total = 0;
	float below = 0;

	for (int i = 0; i < QUANTILES_BUCKETS; i++)
		total += norm->bucket[i].weight;
	for (int i = 0; i < QUANTILES_BUCKETS && below <= total * (1 - tail); i++) {
		if (norm->bucket[i].weight == 0)
			continue;
		norm->high = norm->bucket[i].sum / norm->bucket[i].weight;
		if (below <= total / 2)
			norm->median = norm->high;
		if (below <= total * tail)
			norm->low = norm->high;
		below += norm->bucket[i].weight;
	}
}

void quantiles_fade(struct quantiles *norm)
{
	for (int i = 0; i < QUANTILES_BUCKETS; i++) {
		const float kept = norm->bucket[i].weight > WEIGHT_MIN ? 0.5F : 0;

		norm->bucket[i].weight *= kept;
		norm->bucket[i].sum *= kept;
	}
}
