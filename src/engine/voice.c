#include "engine/voice.h"

#include <string.h>

_Static_assert(BLOCK_FRAMES <= 32, "struck_frames has a bit for each frame");

void voice_begin_run(struct voice *voice, uint64_t density, float quality)
{
	voice->density += density;
	voice->quality_density += voice_weighted(density, quality);
}

void voice_end_run(struct voice *voice, uint64_t density, float quality)
{
	voice->density -= density;
	voice->quality_density -= voice_weighted(density, quality);
}

void voice_drop_ticks(struct voice *voice)
{
	/* In pieces, or GCC uses a string instruction that is slow to start. */
#pragma GCC unroll 16
	for (int i = 0; i < BLOCK_FRAMES; i += 2)
		memset(&voice->frame[i], 0, 2 * sizeof(voice->frame[i]));
	voice->struck_frames = 0;
	voice->quality_sum = 0;
}

void voice_take_ticks(struct voice *const voices[N_LANES], struct effect_block *block, lanes *n_events,
                      lanes *quality_sum)
{
	static const struct voice_frame unstruck[BLOCK_FRAMES];
	const struct voice_frame *frames[N_LANES];
	lanes sum = { 0 };
	lanes total = { 0 };
	uint32_t struck_frames = 0;

#pragma GCC unroll 4
	for (int lane = 0; lane < N_LANES; lane++) {
		frames[lane] = voices[lane] ? voices[lane]->frame : unstruck;
		sum[lane] = voices[lane] ? (float)(int64_t)voices[lane]->quality_sum : 0;
		struck_frames |= voices[lane] ? voices[lane]->struck_frames : 0;
	}
	if (!struck_frames) {
#pragma GCC unroll 32
		for (int i = 0; i < BLOCK_FRAMES; i++)
			block->count[i] = block->quality[i] = lanes_of(0);
		*n_events = *quality_sum = lanes_of(0);
		return;
	}
	/* Every frame, two at a time: that is cheaper than a branch on which are struck. */
	for (int i = 0; i < BLOCK_FRAMES; i += 2) {
		const float *const from[] = { &frames[0][i].count, &frames[1][i].count, &frames[2][i].count,
			                      &frames[3][i].count };
		lanes row[4];

		lanes_gather(from, row);
		block->count[i] = row[0];
		block->quality[i] = row[1];
		block->count[i + 1] = row[2];
		block->quality[i + 1] = row[3];
		total += row[0] + row[2];
	}
	for (int lane = 0; lane < N_LANES; lane++)
		if (voices[lane])
			voice_drop_ticks(voices[lane]);
	*n_events = total;
	*quality_sum = sum / (float)VOICE_UNIT;
}
