/* Where, between the bounds of a histogram's buckets, its new observations most likely lay. */
#pragma once

#include <stddef.h>

enum { BUCKETS_MAX = 256 };

struct bucket {
	double bound;       /* the upper one */
	double now, before; /* observations up to the bound, at this scrape and at the last */
	double count;       /* the new ones in this bucket alone */
	double value;       /* the estimate for each of those */
};

/* Sorts the buckets, and fills in each count and value. sum is that of the new observations, or NaN. */
void buckets_estimate(struct bucket *buckets, size_t n_buckets, double sum);
