/* Reading a struct sample, at a place and a speed of its own in each lane. */
#pragma once

#include "dsp/curves.h"
#include "dsp/sample.h"

/* In frames of an octave for each frame played. Any faster, and its top would fold back below 20 kHz. */
#define PLAYHEAD_FASTEST_STEP 2.5F

/* In two parts, as one float cannot tell fractions of a frame apart ten seconds into a sound. */
struct playhead {
	lanes frame, fraction;
};

static inline void playhead_advance(struct playhead *head, lanes step)
{
	const lanes next = head->fraction + step;
	const lanes whole = lanes_truncate(next);

	head->frame += whole;
	head->fraction = next - whole;
}

/* A Catmull-Rom curve through the four frames around the head. */
static inline lanes playhead_read(struct playhead head, const float *const frames[N_LANES])
{
	const lanes_int frame = __builtin_convertvector(head.frame, lanes_int);
	const float *first[N_LANES];
	lanes around[4];

#pragma GCC unroll 8
	for (int lane = 0; lane < N_LANES; lane++)
		first[lane] = frames[lane] + frame[lane] - 1;
	lanes_gather(first, around);

	const lanes before = around[0];
	const lanes from = around[1];
	const lanes to = around[2];
	const lanes after = around[3];
	const lanes cubic = 3 * (from - to) + after - before;
	const lanes square = before + to - from - from - cubic;

	return from + 0.5F * head.fraction * (to - before + head.fraction * (square + head.fraction * cubic));
}
