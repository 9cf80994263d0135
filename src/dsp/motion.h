/* What every effect makes of its events, so that all of them say the same things in the same way.
 *
 * Rate sets pitch (motion_hz), and power sets brightness and loudness. Keep those apart, and a listener can
 * name each. Single sounds and true rhythm come from strike or breath; as fusion rises, strikes give way to
 * a steady tone under breath. One event well above its neighbours gives an accent. */
#pragma once

#include "dsp/curves.h"
#include "dsp/effect.h"
#include "dsp/ramp.h"

/* Part of a bank's state. Effects read the first four, which are smooth from block to block. */
struct motion {
	lanes speed;  /* doublings of the rate above one a second: 14.3 at 20,000, and at most 16 */
	lanes power;  /* quality: the last event's while they are few, and then the mean */
	lanes crowd;  /* from 0 while events are heard singly, to 1 once they are a rattle */
	lanes fusion; /* from 0 while their rhythm can be heard, to 1 once it cannot */
	lanes speed_goal, power_goal, puff, breath, usual_quality, tone_hz;
};

struct motion_block {
	/* On a frame with any events, a force from 0.2 to 1 by their quality; else 0. */
	lanes strike[BLOCK_FRAMES];
	/* An envelope of that force: a puff for each event, fluttering and then steady as they crowd. At high
	 * rates it ends within milliseconds of the last event, so that a stall is heard. */
	lanes breath[BLOCK_FRAMES];
	/* On an outlier's frame, how far its quality is above the usual; else 0. A block's sum is under 1.
	 * Events that are heard singly need none, and get none. */
	lanes accent[BLOCK_FRAMES];
	/* The lanes that had no breath before this block, where a level may jump. */
	lanes_int was_quiet;
};

/* [process] Call it first in every block. A lone event's breath falls to 1/e in about puff_s. */
void motion_advance(struct motion *restrict motion, const struct effect_block *restrict block, float puff_s,
                    struct motion_block *restrict now);

/* A frequency that is slowest_hz at one event a second, and rises by semitones for each doubling. */
static inline lanes motion_hz(const struct motion *motion, lanes slowest_hz, float semitones)
{
	return slowest_hz * lanes_exp2(motion->speed * (semitones / 12));
}

#define MOTION_TONE_GLIDE_S 0.015F

/* Once for each block of a tuned mix: the tone's frequency, on its way to the note that the engine chose. */
static inline lanes motion_glide(struct motion *motion, const struct effect_block *block,
                                 const struct motion_block *now, float glide_s)
{
	/* A glide alone would stop short by a rounding error, and two voices in unison would drift. */
	const lanes_int is_there = lanes_abs(block->tone_hz - motion->tone_hz) < 1e-4F * block->tone_hz;

	return ramp_glide(&motion->tone_hz, block->tone_hz, glide_s, block->frame_s,
	                  now->was_quiet | is_there | (motion->tone_hz == 0));
}

/* Once for each block: the frequency of the kind's steady tone, whether the mix is tuned or not. */
static inline lanes motion_tone_hz(struct motion *motion, const struct effect_block *block,
                                   const struct motion_block *now, lanes slowest_hz, float semitones)
{
	if (block->is_tuned)
		return motion_glide(motion, block, now, MOTION_TONE_GLIDE_S);
	return motion->tone_hz = motion_hz(motion, slowest_hz, semitones);
}
