/* A user's sound, made ready to play at any pitch and sample rate. It never changes once it is made. */
#pragma once

#include <stdint.h>

enum {
	/* Each octave is the sound at half the rate of the one before, for playing it higher without
	 * aliasing. All are oversampled twice, so that a cubic is enough to read between frames. */
	SAMPLE_OCTAVES = 9,
	SAMPLE_TOP_RATE = 96000,
	SAMPLE_LOOP_FRAMES = 32768, /* in octave 0 */
	SAMPLE_MARGIN_FRAMES = 4,   /* may be read before and after any octave */
};

struct sample {
	const float *hit[SAMPLE_OCTAVES];  /* the whole sound, with a peak of at most about 1 */
	const float *loop[SAMPLE_OCTAVES]; /* its loudest part, held steady and seamless, with a power of 1 */
	int32_t n_frames;                  /* of hit[0] */
	float strongest_hz;
};
