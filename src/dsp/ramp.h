/* Smooth changes. A level that stepped from block to block would buzz at the block rate. */
#pragma once

#include "dsp/curves.h"
#include "dsp/effect.h"

struct ramp {
	lanes value, step;
};

/* From *last, which is part of the bank's state, to target in one block. Lanes in jump are there at once. */
static inline struct ramp ramp_to(lanes *last, lanes target, lanes_int jump)
{
	const lanes from = lanes_select(jump, target, *last);

	*last = target;
	return (struct ramp){ from, (target - from) * (1.0F / BLOCK_FRAMES) };
}

/* Once for each frame. */
static inline lanes ramp_next(struct ramp *ramp)
{
	ramp->value += ramp->step;
	return ramp->value;
}

/* Once for each block: moves *value toward target, to within 1/e in glide_s, and returns it. */
static inline lanes ramp_glide(lanes *value, lanes target, float glide_s, float frame_s, lanes_int jump)
{
	const float block_s = BLOCK_FRAMES * frame_s;

	*value = lanes_select(jump, target, *value + (target - *value) * (block_s / (block_s + glide_s)));
	return *value;
}
