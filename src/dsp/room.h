/* A reverb: a diffuser, then sixteen delay lines that feed each other. Nothing in it is modulated, so a
 * steady tone stays steady. Its lines add up to nearly a second, which puts its modes too close together to
 * ring. */
#pragma once

#include "dsp/limiter.h"

#define ROOM_DECAY_MIN_S 0.2F
#define ROOM_DECAY_MAX_S 5.0F

enum {
	ROOM_LINES = 16,
	ROOM_STAGES = 3,
	ROOM_STAGE_LINES = 4,
	ROOM_PAIRS_MAX = 4,
	ROOM_RATE_MAX = 384000,
	ROOM_MEMORY_FRAMES = ROOM_RATE_MAX * 21 / 20,
};

struct delay_line {
	unsigned start, length; /* in the room's memory */
	unsigned oldest;
};

struct room {
	bool is_sounding;
	float frame_s, decay_s;
	unsigned damping_frames; /* between the two taps of each line's low-pass filter */
	unsigned n_frames_used, n_quiet_frames;
	float input_gain, tap[ROOM_LINES][2];
	struct delay_line stage[ROOM_STAGES][ROOM_STAGE_LINES], line[ROOM_LINES];
	float memory[ROOM_MEMORY_FRAMES];
};

/* The memory starts as zeros. */
void room_init(struct room *room, unsigned sample_rate);

/* [process] Makes a block for each of n_pairs. The sides are all uncorrelated, and each pair has about the
 * power of the input, whatever the decay. The input is NULL if there is none, and then the room clears
 * is_sounding once it has died away. */
void room_render(struct room *room, const struct stereo_block *input, float decay_s, struct stereo_block *out,
                 unsigned n_pairs);

/* [process] Cuts its tail off. */
void room_clear(struct room *room);
