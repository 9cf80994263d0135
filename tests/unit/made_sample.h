/* Something for the kinds that need a sample to play. */
#pragma once

#include "patch/sample/sample.h"

#include <math.h>

/* A third of a second of a plucked note. NULL without memory. */
static inline const struct sample *made_sample_new(float hz)
{
	enum { MADE_RATE = 44100, MADE_FRAMES = MADE_RATE / 3 };
	float frames[MADE_FRAMES] = { 0 };
	const struct sample *sample = NULL;

	for (int i = 0; i < MADE_FRAMES; i++) {
		const double s = (double)i / MADE_RATE;

		for (int n = 1; n <= 8; n++)
			frames[i] += (float)(sin(2 * M_PI * hz * n * s) * exp(-s * (20 + 2 * n)) / n);
	}
	sample_new(&sample, frames, MADE_FRAMES, MADE_RATE, "made", &(struct problem){ 0 });
	return sample;
}

/* Made once, and kept. */
static inline const struct sample *made_sample(void)
{
	static const struct sample *sample;

	if (!sample)
		sample = made_sample_new(330);
	return sample;
}
