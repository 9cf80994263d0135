/* A voice: the events that it has been dealt, and what it remembers between sounds. */
#pragma once

#include "base/macros.h"
#include "dsp/drive.h"
#include "dsp/effect.h"
#include "engine/cue.h"

enum { VOICE_FRAME_COUNT_MAX = 65536 };

/* Sums are in fixed point, so that neither their order nor taking a term out again leaves a trace. */
#define VOICE_UNIT 0x1p24

struct bank;

/* The ticks on one frame: how many, and the highest quality. */
struct voice_frame {
	float count, quality;
};

struct voice {
	struct sound sound;
	uint64_t sound_serial; /* of the cue that set it */

	/* The coming block's ticks. */
	uint32_t struck_frames; /* a bit for each */
	uint64_t quality_sum;

	/* The dense runs under way: events a frame, and the same weighted by quality. */
	uint64_t density, quality_density;

	int64_t driven_until;  /* a block number, as is the next */
	int64_t may_move_from; /* a voice fades out of one bank at a time */
	struct bank *bank;     /* NULL while it is silent */
	int lane;

	struct voice_frame frame[BLOCK_FRAMES]; /* zeros but for struck_frames */
	struct drive drive;                     /* in lane 0, while it is in no bank */
};

/* [process] All of these. */
void voice_begin_run(struct voice *voice, uint64_t density, float quality);
void voice_end_run(struct voice *voice, uint64_t density, float quality);

void voice_drop_ticks(struct voice *voice);

/* Moves each voice's ticks into its lane of the block, and gives the totals. NULL has none. */
void voice_take_ticks(struct voice *const voices[N_LANES], struct effect_block *block, lanes *n_events,
                      lanes *quality_sum);

static inline uint64_t voice_weighted(uint64_t amount, float quality)
{
	return (uint64_t)(int64_t)((double)(int64_t)amount * quality);
}

static inline void voice_strike(struct voice *voice, unsigned frame, uint64_t count, float quality)
{
	struct voice_frame *ticks = &voice->frame[frame];
	const uint32_t room = (uint32_t)(VOICE_FRAME_COUNT_MAX - (int32_t)ticks->count);
	const uint32_t taken = (uint32_t)MIN(count, room);

	voice->struck_frames |= 1U << frame;
	ticks->count += (float)taken;
	ticks->quality = MAX(ticks->quality, quality);
	voice->quality_sum += voice_weighted(taken * (uint64_t)VOICE_UNIT, quality);
}

static inline bool voice_has_events(const struct voice *voice)
{
	return voice->struck_frames || voice->density;
}
