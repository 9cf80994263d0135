#include "engine/voice.h"

#include "base/macros.h"

_Static_assert(BLOCK_FRAMES <= 32, "struck_frames has a bit for each frame");

static uint64_t weighted(uint64_t amount, float quality)
{
	return (uint64_t)(int64_t)((double)(int64_t)amount * quality);
}

void voice_strike(struct voice *voice, unsigned frame, uint64_t count, float quality)
{
	if (!(voice->struck_frames >> frame & 1)) {
		voice->struck_frames |= 1U << frame;
		voice->count[frame] = 0;
		voice->quality[frame] = 0;
	}
	count = MIN(count, VOICE_FRAME_COUNT_MAX - voice->count[frame]);
	voice->count[frame] += (uint32_t)count;
	voice->quality[frame] = MAX(voice->quality[frame], quality);
	voice->quality_sum += weighted(count * (uint64_t)VOICE_UNIT, quality);
}

void voice_begin_run(struct voice *voice, uint64_t density, float quality)
{
	voice->density += density;
	voice->quality_density += weighted(density, quality);
}

void voice_end_run(struct voice *voice, uint64_t density, float quality)
{
	voice->density -= density;
	voice->quality_density -= weighted(density, quality);
}

void voice_take_ticks(struct voice *voice, struct effect_block *block, lanes *n_events, lanes *quality_sum)
{
	const int lane = voice->lane;
	uint32_t total = 0;

	for (uint32_t frames = voice->struck_frames; frames; frames &= frames - 1) {
		const int frame = __builtin_ctz(frames);

		block->count[frame][lane] = (float)voice->count[frame];
		block->quality[frame][lane] = voice->quality[frame];
		total += voice->count[frame];
	}
	(*n_events)[lane] += (float)total;
	(*quality_sum)[lane] += (float)(int64_t)voice->quality_sum / (float)VOICE_UNIT;
	voice->struck_frames = 0;
	voice->quality_sum = 0;
}
