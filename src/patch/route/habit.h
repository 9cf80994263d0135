/* Habituation: how long a stream of events has kept its rate and quality. */
#pragma once

#include "wire/events.h"

/* How much more the count of a stretch of time varies than that of a random stream. */
struct clumping {
	double excess;
	double n_events, n_expected, previous;
	bool has_previous;
};

/* Starts as zeros. */
struct habit {
	int64_t since_ns, last_ns;
	bool has_begun;

	/* What is usual, learnt since the last change. */
	double n_events, duration_s, quality_sum;
	double n_samples, quality_variance;

	/* The evidence of a change, in each direction. */
	double faster, slower, heavier, lighter;

	struct clumping clumping; /* outlasts a change */
};

/* Takes in events, which come roughly in order. Returns how far they have sunk: from 0 after a change, to 1
 * after a steady minute. */
float habit_observe(struct habit *habit, const struct events *events);
