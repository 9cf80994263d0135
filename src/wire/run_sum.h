/* Runs and ticks merged into one run, which keeps their count, their mean and their peak. */
#pragma once

#include "base/macros.h"

#include <stdbool.h>

/* Starts as zeros. */
struct run_sum {
	uint64_t count;             /* saturates */
	double quality_sum, weight; /* weight is the count that does not */
	float peak;
};

/* Returns whether the peak is now that of these events, so that their note should replace the run's. */
static inline bool run_sum_add(struct run_sum *sum, uint64_t count, float mean, float peak)
{
	const bool has_peak = !sum->count || peak > sum->peak;

	if (has_peak)
		sum->peak = peak;
	sum->count = saturating_add(sum->count, count);
	sum->weight += (double)count;
	sum->quality_sum += (double)count * mean;
	return has_peak;
}

static inline float run_sum_mean(const struct run_sum *sum)
{
	return sum->count ? MIN((float)(sum->quality_sum / sum->weight), sum->peak) : 0;
}
