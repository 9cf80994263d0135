/* What is normal among the latest values, whatever a few of them do: the quantiles of a fading histogram. */
#pragma once

#include <stdbool.h>

enum { QUANTILES_BUCKETS = 128 };

/* Starts as zeros. */
struct quantiles {
	float low, median, high; /* as of the last quantiles_settle() */
	struct {
		float weight, sum;
	} bucket[QUANTILES_BUCKETS];
};

/* The position, from 0 to 1, says how large the value is on the scale that suits it. */
void quantiles_add(struct quantiles *quantiles, float position, float value, float weight);

/* tail is the share of the weight that lies under low, and again over high. */
void quantiles_settle(struct quantiles *quantiles, float tail);

/* Of a histogram whose positions are its values: the value that this share of the weight lies under, or 0 if
 * it is empty. Finer than a bucket. */
float quantiles_at(const struct quantiles *quantiles, double share);

/* The values in the middle of n equal parts of the weight, from the lowest. False if it is empty. */
bool quantiles_points(const struct quantiles *quantiles, float *points, int n);

/* Moves all of one histogram's weight into another. */
void quantiles_absorb(struct quantiles *into, struct quantiles *from);

/* Halves the weight of all so far. */
void quantiles_fade(struct quantiles *quantiles);
