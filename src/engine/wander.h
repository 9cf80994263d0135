/* Gives a voice width: its place moves at random, too fast to follow, so that each drop falls somewhere else.
 * It rides on the ramps that the pan has anyway, and so costs nothing for each frame. */
#pragma once

#include "dsp/curves.h"

/* Slower, and a texture sways from side to side; faster, and each side crackles. */
#define WANDER_STAY_S 0.02F
#define WANDER_GLIDE_S 0.005F
#define WANDER_FURTHEST 0.95F

/* Part of a bank. It starts at zero, but for dice. */
struct wander {
	lanes place, goal, age_s;
	lanes_bits dice;
};

/* [process] Once a block. width is from 0 to 1. */
static inline void wander_advance(struct wander *wander, float width, float block_s)
{
	wander->age_s += block_s;

	const lanes_int moves = wander->age_s > WANDER_STAY_S;

	if (lanes_which(moves)) {
		lanes_bits dice = wander->dice;
		const lanes goal = WANDER_FURTHEST * width * (2 * lanes_random(&dice) - 1);

		wander->dice ^= (wander->dice ^ dice) & (lanes_bits)moves;
		wander->goal = lanes_select(moves, goal, wander->goal);
		wander->age_s = lanes_where(~moves, wander->age_s);
	}
	wander->place += (wander->goal - wander->place) * (block_s / (block_s + WANDER_GLIDE_S));
}

/* A voice's place, from -1 to 1, moved by as much as there is room for on its nearer side. */
static inline lanes wander_around(const struct wander *wander, lanes place)
{
	return place + wander->place * (1 - lanes_abs(place));
}
