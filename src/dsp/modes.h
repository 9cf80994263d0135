/* The modes of a struck thing. A kind lists them in a table; these say how strongly a blow sounds each. */
#pragma once

#include "dsp/motion.h"

struct mode {
	float ratio; /* its frequency over the thing's note */
	float life;  /* its decay over the longest one's */
	float soft;  /* its level under the softest blow */
	float hard;  /* and under the hardest */
};

/* Part of a bank's state: where on the thing the blows land, so that no two in a row are alike. */
struct aim {
	lanes place; /* from 0, the middle, to 1 */
};

/* Once for each block. Golden-ratio steps cover the thing evenly, and never repeat. */
static inline void aim_advance(struct aim *aim, const struct motion_block *now)
{
	lanes force = { 0 };

	for (int i = 0; i < BLOCK_FRAMES; i++)
		force = lanes_max(force, now->strike[i]);
	aim->place += lanes_where(force > 0, lanes_of(0.618034F));
	aim->place -= lanes_truncate(aim->place);
}

/* How much of the nth mode a blow there sounds: from 1 - scatter at its nodes, to 1 between them. */
static inline lanes aim_share(const struct aim *aim, int nth, float scatter)
{
	const lanes turns = aim->place * (float)(nth + 1);
	const lanes shape = lanes_sine(turns - lanes_truncate(turns));

	return 1 - scatter * shape * shape;
}

/* The level of a mode that rings at hz, for a hardness from 0 to 1. Shrill ones fade out, so none aliases. */
static inline lanes mode_level(const struct mode *mode, lanes hz, lanes hardness)
{
	const lanes root = lanes_mix(lanes_of(sqrtf(mode->soft)), lanes_of(sqrtf(mode->hard)), hardness);

	return root * root * (1 - lanes_rise(hz, 4500, 11000));
}

/* Blows damp what they strike: a decay of lone_s shrinks to gaps mean gaps, but not under shortest_s. */
static inline lanes mode_decay_s(const struct motion *motion, float lone_s, float gaps, float shortest_s)
{
	return shortest_s + 1 / (1 / lone_s + lanes_exp2(motion->speed) * (1 / gaps));
}

/* Once for each frame: the force of its blow. A hammer needs time to fall back, so a blow soon after another
 * is weak, and even a sudden flood cannot pile up. *rebound is state, and kept is from lanes_decay(). */
static inline lanes hammer_next(lanes *rebound, lanes kept, lanes strike)
{
	const lanes blow = strike * (1 - *rebound);

	*rebound = kept * lanes_select(strike > 0, lanes_of(1), *rebound);
	return blow;
}
