#include "probes/prom/buckets.h"

#include <math.h>
#include <stdlib.h>

enum { BISECTIONS = 16, SHIFT_OCTAVES_MAX = 20 };

static int compare_bounds(const void *a, const void *b)
{
	const struct bucket *first = a;
	const struct bucket *second = b;

	return (first->bound > second->bound) - (first->bound < second->bound);
}

/* Puts each value at factor times its bucket's middle, but within the bucket. Returns the sum. */
static double place(struct bucket *buckets, size_t n_buckets, double factor)
{
	double sum = 0;

	for (size_t i = 0; i < n_buckets; i++) {
		if (buckets[i].count <= 0)
			continue;

		const double low = i ? fmax(buckets[i - 1].bound, 0) : 0;
		const double high = fmax(buckets[i].bound, 0);
		const double middle = isinf(high) ? 2 * low : low > 0 ? sqrt(low * high) : high / 2;

		buckets[i].value = fmin(fmax(middle * factor, low), high);
		sum += buckets[i].count * buckets[i].value;
	}
	return sum;
}

void buckets_estimate(struct bucket *buckets, size_t n_buckets, double sum)
{
	double below = 0;
	double low = -SHIFT_OCTAVES_MAX;
	double high = SHIFT_OCTAVES_MAX;

	qsort(buckets, n_buckets, sizeof(*buckets), compare_bounds);
	for (size_t i = 0; i < n_buckets; i++) {
		buckets[i].count = fmax(floor(buckets[i].now) - floor(buckets[i].before) - below, 0);
		below += buckets[i].count;
	}
	if (n_buckets == 1 && isinf(buckets->bound)) {
		buckets->value = below > 0 && sum > 0 ? sum / below : 0;
		return;
	}
	/* Wide buckets alone would hide a change of several times, which the sum shows. */
	for (int i = 0; sum >= 0 && i < BISECTIONS; i++) {
		const double shift = (low + high) / 2;

		*(place(buckets, n_buckets, exp2(shift)) < sum ? &low : &high) = shift;
	}
	place(buckets, n_buckets, exp2((low + high) / 2));
}
