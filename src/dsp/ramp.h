/* Spreads a block's change of level over its frames. A level that stepped would buzz at the block rate. */
#pragma once

#include "dsp/effect.h"

struct ramp {
	lanes value, step;
};

/* From *last, which is part of the bank's state, to target. Lanes in jump are there at once. */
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
