/* A voice: the events that it has been dealt, and what it remembers between sounds. */
#pragma once

#include "dsp/drive.h"
#include "dsp/effect.h"
#include "engine/cue.h"

enum { VOICE_FRAME_COUNT_MAX = 65536 };

/* Sums are in fixed point, so that neither their order nor taking a term out again leaves a trace. */
#define VOICE_UNIT 0x1p24

struct bank;

struct voice {
	struct sound sound;
	uint64_t sound_serial; /* of the cue that set it */

	/* The coming block's ticks. */
	uint32_t struck_frames; /* a bit for each; the arrays are stale elsewhere */
	uint32_t count[BLOCK_FRAMES];
	float quality[BLOCK_FRAMES];
	uint64_t quality_sum;

	/* The dense runs under way: events a frame, and the same weighted by quality. */
	uint64_t density, quality_density;

	struct drive drive;
	int64_t driven_until; /* a block number, as are the next two */
	int64_t last_event;
	int64_t may_move_from; /* a voice fades out of one bank at a time */
	struct bank *bank;     /* NULL while it is silent */
	int lane;
};

/* [process] All of these. */
void voice_strike(struct voice *voice, unsigned frame, uint64_t count, float quality);
void voice_begin_run(struct voice *voice, uint64_t density, float quality);
void voice_end_run(struct voice *voice, uint64_t density, float quality);

/* Moves the ticks into one lane of the block, and adds to the totals. */
void voice_take_ticks(struct voice *voice, struct effect_block *block, lanes *n_events, lanes *quality_sum);

static inline bool voice_has_events(const struct voice *voice)
{
	return voice->struck_frames || voice->density;
}
