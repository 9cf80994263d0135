#include "dsp/limiter.h"

#include "base/macros.h"

#include <string.h>

/* -1 dBFS, less a margin for rounding. */
#define CEILING 0.8905F
/* Longer than a cycle of the lowest note, so that the gain does not follow the wave and distort it. */
#define HOLD_S 0.03F
/* A crest this close to the ceiling renews the hold, so that a steady note keeps a steady gain. */
#define HOLD_MARGIN 1.01F
#define RECOVERY_S 0.15F

void limiter_init(struct limiter *limiter, float block_s)
{
	*limiter = (struct limiter){
		.gain = 1,
		.recovery = block_s / RECOVERY_S,
		.hold_blocks = (unsigned)(HOLD_S / block_s),
	};
	for (size_t i = 0; i < COUNT_OF(limiter->allowed); i++)
		limiter->allowed[i] = 1;
}

void stereo_block_raise_peak(float *peak, const struct stereo_block *block)
{
	lanes highest = lanes_of(*peak);

	for (size_t at = 0; at < sizeof(*block); at += sizeof(lanes)) {
		lanes frames;

		memcpy(&frames, (const char *)block + at, sizeof(frames));
		highest = lanes_max(highest, lanes_abs(frames));
	}
	*peak = MAX(MAX(highest[0], highest[1]), MAX(highest[2], highest[3]));
}

void stereo_block_add_faded(const struct stereo_block *restrict block, float from, float to, int first,
                            struct stereo_block *restrict sum)
{
	const float step = (to - from) / (float)(BLOCK_FRAMES - first);
	lanes n_steps = (lanes){ 1, 2, 3, 4 } - (float)first;

	for (int i = 0; i < BLOCK_FRAMES; i += N_LANES) {
		const lanes gain = from + step * lanes_max(n_steps, lanes_of(0));

		for (int side = 0; side < 2; side++) {
			lanes frames, total;

			memcpy(&frames, &block->side[side][i], sizeof(frames));
			memcpy(&total, &sum->side[side][i], sizeof(total));
			total += frames * gain;
			memcpy(&sum->side[side][i], &total, sizeof(total));
		}
		n_steps += N_LANES;
	}
}

static float allowed_gain(const struct stereo_block *block, unsigned n_pairs)
{
	float peak = CEILING;

	for (unsigned pair = 0; pair < n_pairs; pair++)
		stereo_block_raise_peak(&peak, &block[pair]);
	return CEILING / peak;
}

/* The gain to reach by the end of the due block: on a line that is under every block by its start. */
static float next_gain(struct limiter *limiter)
{
	const float gain = limiter->gain;
	float next = gain;

	if (limiter->held_blocks)
		limiter->held_blocks--;
	else
		next = MIN(1, gain + (1.01F - gain) * limiter->recovery);
	for (int ahead = 0; ahead <= LIMITER_BLOCKS; ahead++) {
		const float on_line = gain + (limiter->allowed[ahead] - gain) / (float)MAX(ahead, 1);

		if (limiter->allowed[ahead] < 1)
			next = MIN(next, on_line);
		if (limiter->allowed[ahead] < MIN(1, gain * HOLD_MARGIN))
			limiter->held_blocks = limiter->hold_blocks;
	}
	return next;
}

void limiter_apply_linked(struct limiter *limiter, const struct stereo_block *newest,
                          struct stereo_block *due, unsigned n_pairs)
{
	for (int i = 0; i < LIMITER_BLOCKS; i++)
		limiter->allowed[i] = limiter->allowed[i + 1];
	limiter->allowed[LIMITER_BLOCKS] = allowed_gain(newest, n_pairs);

	const float from = limiter->gain;
	const float to = next_gain(limiter);

	limiter->gain = to;
	if (from == 1 && to == 1)
		return;
	for (unsigned pair = 0; pair < n_pairs; pair++)
		for (int side = 0; side < 2; side++)
			for (int i = 0; i < BLOCK_FRAMES; i++)
				due[pair].side[side][i] *= from + (to - from) * (float)(i + 1) / BLOCK_FRAMES;
}

void limiter_apply(struct limiter *limiter, const struct stereo_block *newest, struct stereo_block *due)
{
	limiter_apply_linked(limiter, newest, due, 1);
}
