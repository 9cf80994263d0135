/* A second master, for a ring of 4 or 8 evenly spaced speakers. They are numbered in pairs, left then right,
 * from the front to the back. It keeps step with the stereo master, and does not change it. */
#pragma once

#include "dsp/limiter.h"
#include "engine/capacity.h"
#include "engine/channel.h"

/* One bank's gains at the end of the last block. Starts as zeros. */
struct surround_gains {
	lanes speaker[SPEAKERS_MAX];
	lanes_int is_set; /* cleared for a lane with a new voice, which starts in its place */
};

/* Starts as zeros. */
struct surround {
	unsigned n_speakers; /* 0 if there is no ring */
	struct limiter limiter;
	unsigned gathered_speakers; /* a bit for each */
	lanes gathered[SPEAKERS_MAX][BLOCK_FRAMES];
	unsigned due;
	struct stereo_block block[LIMITER_BLOCKS + 1][SPEAKERS_MAX / 2];
};

/* A quarter of a sine, for constant power between two speakers. */
static inline lanes pan_law(lanes toward)
{
	return toward * (1.5708F - toward * toward * (0.6441F - 0.0733F * toward * toward));
}

void surround_init(struct surround *surround, unsigned n_speakers, float block_s);

/* [process] The rest. A channel's pan runs from the last speaker on the left, through the front, to the last
 * on the right. A voice's place, from -1 to 1, turns it by up to half the ring. */
void surround_add_voices(struct surround *surround, struct surround_gains *gains,
                         const struct channel *channel, lanes level, lanes place,
                         const lanes out[BLOCK_FRAMES]);

/* Adds the room's block for each pair, unless wet is NULL, and makes the next block due. */
void surround_finish_block(struct surround *surround, const struct stereo_block *wet,
                           const struct channel *room);

/* As mixer_read(). A NULL speaker is skipped. */
void surround_read(const struct surround *surround, size_t from, size_t n_frames,
                   float *const speaker[SPEAKERS_MAX], size_t to);
