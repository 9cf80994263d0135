/* The slow tail: which of a stream's events lie far above its usual quality. */
#pragma once

#include "wire/events.h"

enum { TAIL_BINS = 64 };

/* The peaks of ticks and runs by quality, and the mean qualities of stretches of them. */
struct tail_tally {
	float n_peaks[TAIL_BINS];
	float seconds, n_stretches, mean_sum, square_sum;
};

/* Starts as zeros. */
struct tail {
	float threshold; /* what is above it belongs to the tail; 0 until anything is known */
	bool is_thick, is_high;

	/* The stretch that is being gathered. */
	int64_t since_ns;
	double n_events, quality_sum;
	uint32_t n_peaks[TAIL_BINS];

	struct tail_tally usual;
	struct tail_tally doubtful; /* not learnt until it is clear that no change began there */
	float thicker, higher;      /* the evidence that the tail has grown, and that the whole has risen */
	float unlearnt_s;           /* how much of the recent past was kept out of the usual */
};

/* Takes in events, which come roughly in order. If some are in the tail, returns true and puts those in slow.
 */
bool tail_observe(struct tail *tail, const struct events *events, struct events *slow);
