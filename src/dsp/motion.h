/* What every effect makes of its events, so that all of them say the same things in the same way.
 *
 * Rate sets pitch (motion_hz), and power sets brightness and loudness. Keep those apart, and a listener can
 * name each. Single sounds and true rhythm come from strike or breath; as fusion rises, strikes give way to
 * a steady tone under breath. One event well above its neighbours gives an accent. */
#pragma once

#include "dsp/curves.h"
#include "dsp/effect.h"

/* Part of a bank's state. Effects read the first four, which are smooth from block to block. */
struct motion {
	lanes speed;  /* doublings of the rate above one a second: 14.3 at 20,000, and at most 16 */
	lanes power;  /* quality: the last event's while they are few, and then the mean */
	lanes crowd;  /* from 0 while events are heard singly, to 1 once they are a rattle */
	lanes fusion; /* from 0 while their rhythm can be heard, to 1 once it cannot */
	lanes speed_goal, power_goal, puff, breath, usual_quality;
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
