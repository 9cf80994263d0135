#include "fleet/quantiles.h"

#include "base/macros.h"

#define WEIGHT_MIN 1e-3F

void quantiles_add(struct quantiles *quantiles, float position, float value, float weight)
{
	const int index = (int)CLAMP(position * QUANTILES_BUCKETS, 0, QUANTILES_BUCKETS - 1);

	quantiles->bucket[index].weight += weight;
	quantiles->bucket[index].sum += weight * value;
}

void quantiles_settle(struct quantiles *quantiles, float tail)
{
	float total = 0;
	float below = 0;

	for (int i = 0; i < QUANTILES_BUCKETS; i++)
		total += quantiles->bucket[i].weight;
	for (int i = 0; i < QUANTILES_BUCKETS && below <= total * (1 - tail); i++) {
		if (quantiles->bucket[i].weight == 0)
			continue;
		quantiles->high = quantiles->bucket[i].sum / quantiles->bucket[i].weight;
		if (below <= total / 2)
			quantiles->median = quantiles->high;
		if (below <= total * tail)
			quantiles->low = quantiles->high;
		below += quantiles->bucket[i].weight;
	}
}

float quantiles_at(const struct quantiles *quantiles, double share)
{
	double left = 0;
	float value = 0;

	for (int i = 0; i < QUANTILES_BUCKETS; i++)
		left += quantiles->bucket[i].weight * share;
	for (int i = 0; i < QUANTILES_BUCKETS && left >= 0; i++) {
		const float weight = quantiles->bucket[i].weight;

		if (weight == 0)
			continue;
		value = quantiles->bucket[i].sum / weight;
		/* Between full neighbours the values are spread out. Otherwise they may well be all the same.
		 */
		if (i && i + 1 < QUANTILES_BUCKETS && quantiles->bucket[i - 1].weight > 0 &&
		    quantiles->bucket[i + 1].weight > 0)
			value += (float)(MIN(left / weight, 1) - 0.5) / QUANTILES_BUCKETS;
		left -= weight;
	}
	return value;
}

bool quantiles_points(const struct quantiles *quantiles, float *points, int n)
{
	double total = 0;
	double reached = 0;
	int n_found = 0;

	for (int i = 0; i < QUANTILES_BUCKETS; i++)
		total += quantiles->bucket[i].weight;
	for (int i = 0; i < QUANTILES_BUCKETS; i++) {
		reached += quantiles->bucket[i].weight;
		while (n_found < n && reached > total * (n_found + 0.5) / n)
			points[n_found++] = quantiles->bucket[i].sum / quantiles->bucket[i].weight;
	}
	return n_found == n;
}

void quantiles_absorb(struct quantiles *into, struct quantiles *from)
{
	for (int i = 0; i < QUANTILES_BUCKETS; i++) {
		into->bucket[i].weight += from->bucket[i].weight;
		into->bucket[i].sum += from->bucket[i].sum;
	}
	*from = (struct quantiles){ 0 };
}

void quantiles_fade(struct quantiles *quantiles)
{
	for (int i = 0; i < QUANTILES_BUCKETS; i++) {
		const float kept = quantiles->bucket[i].weight > WEIGHT_MIN ? 0.5F : 0;

		quantiles->bucket[i].weight *= kept;
		quantiles->bucket[i].sum *= kept;
	}
}
