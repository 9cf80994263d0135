/* A part of a score, at another speed. */
#pragma once

#include "score/score.h"

struct excerpt_range {
	int64_t from_ns, to_ns; /* in the score's time; to_ns is left out */
	double speed;
	int64_t lead_ns; /* when from_ns comes in the excerpt. What went before fills the time up to it. */
	struct time_of_day from_time, to_time; /* if given, from_ns and to_ns must first be set from them */
};

/* Returns 0, or -errno to stop. */
typedef int excerpt_output(void *context, const struct events *events);

/* Gives out the events in order of their new times. A run that has grown too long for one span comes in
 * pieces. Returns 0, what output returned, or -errno with problem set. */
int excerpt_play(struct score *score, const struct excerpt_range *range, excerpt_output *output,
                 void *context, struct problem *problem);
