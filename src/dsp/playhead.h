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
	const float *a = frames[0] + frame[0];
	const float *b = frames[1] + frame[1];
	const float *c = frames[2] + frame[2];
	const float *d = frames[3] + frame[3];
	const lanes before = { a[-1], b[-1], c[-1], d[-1] };
	const lanes from = { a[0], b[0], c[0], d[0] };
	const lanes to = { a[1], b[1], c[1], d[1] };
	const lanes after = { a[2], b[2], c[2], d[2] };
	const lanes cubic = 3 * (from - to) + after - before;
	const lanes square = before + to - from - from - cubic;

	return from + 0.5F * head.fraction * (to - before + head.fraction * (square + head.fraction * cubic));
}
