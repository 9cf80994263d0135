/* Keeps the master under -1 dBFS. It sees each block LIMITER_BLOCKS before that block is played. */
#pragma once

#include "dsp/effect.h"

enum { LIMITER_BLOCKS = 2, LIMITER_FRAMES = LIMITER_BLOCKS * BLOCK_FRAMES };

struct stereo_block {
	float side[2][BLOCK_FRAMES];
};

struct limiter {
	float allowed[LIMITER_BLOCKS + 1]; /* the most gain for each block seen and not yet played */
	float gain, recovery;
	unsigned hold_blocks, held_blocks;
};

/* [process] Raises *peak to the highest level in the block. */
void stereo_block_raise_peak(float *peak, const struct stereo_block *block);

/* [process] Adds a block to sum, at a gain that moves from one value to another, from its frame first on. */
void stereo_block_add_faded(const struct stereo_block *restrict block, float from, float to, int first,
                            struct stereo_block *restrict sum);

void limiter_init(struct limiter *limiter, float block_s);

/* [process] Looks at the newest block, and turns down the one that is due. Quiet audio is untouched. */
void limiter_apply(struct limiter *limiter, const struct stereo_block *newest, struct stereo_block *due);

/* [process] The same for n_pairs blocks side by side, which all get one gain. */
void limiter_apply_linked(struct limiter *limiter, const struct stereo_block *newest,
                          struct stereo_block *due, unsigned n_pairs);
