/* The note that evenly spaced events make by themselves: 440 a second are 440 Hz. An effect with a pitch of
 * its own would cover it, so that effect steps back for as long as its events keep time. */
#pragma once

#include "dsp/filter.h"
#include "dsp/motion.h"

/* Part of a bank's state. */
struct note {
	lanes idle_s, evenness, share, blow;
	struct filter pipe;
};

/* [process] Call it last, on the finished block. level is the note's peak at full force. */
void note_blend(struct note *restrict note, const struct motion *motion, const struct motion_block *now,
                float frame_s, float level, lanes out[restrict BLOCK_FRAMES]);
