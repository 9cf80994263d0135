#include "engine/mixer.h"

#include "base/macros.h"

#include <string.h>

_Static_assert(EFFECTS_MAX <= 64, "a uint64_t has a bit for each effect");
_Static_assert(N_LANES == 4, "fade_stem() adds four lanes");

void mixer_init(struct mixer *mixer, float block_s)
{
	limiter_init(&mixer->limiter, block_s);
}

struct bank_output *mixer_input(struct mixer *mixer, unsigned effect)
{
	if (!(mixer->gathered_effects >> effect & 1)) {
		mixer->gathered_effects |= UINT64_C(1) << effect;
		memset(&mixer->gathered[effect], 0, sizeof(mixer->gathered[effect]));
	}
	return &mixer->gathered[effect];
}

static void fade_stem(const struct bank_output *input, const struct channel *channel,
                      struct stereo_block *stem, struct stereo_block *master)
{
	const float from = channel->previous_gain;
	const float step = (channel->now.gain - from) / BLOCK_FRAMES;

	for (int side = 0; side < 2; side++) {
		for (int i = 0; i < BLOCK_FRAMES; i++) {
			const lanes voices = input->side[side][i];
			const float sum = (voices[0] + voices[1]) + (voices[2] + voices[3]);

			/* Adding 0 turns -0 into 0: a muted stem is digital silence to the bit. */
			stem->side[side][i] = sum * (from + step * (float)(i + 1)) + 0.0F;
			master->side[side][i] += stem->side[side][i];
		}
	}
}

void mixer_finish_block(struct mixer *mixer, const struct channel channels[EFFECTS_MAX])
{
	struct mixer_block *newest = &mixer->block[mixer->due];

	if (newest->sounding_effects)
		memset(&newest->master, 0, sizeof(newest->master));
	newest->sounding_effects = mixer->gathered_effects;
	for (uint64_t effects = mixer->gathered_effects; effects; effects &= effects - 1) {
		const int effect = __builtin_ctzll(effects);

		fade_stem(&mixer->gathered[effect], &channels[effect], &newest->stem[effect],
		          &newest->master);
		stereo_block_raise_peak(&mixer->peak[effect], &newest->stem[effect]);
	}
	mixer->gathered_effects = 0;
	mixer->due = (mixer->due + 1) % COUNT_OF(mixer->block);
	limiter_apply(&mixer->limiter, &newest->master, &mixer->block[mixer->due].master);
	if (mixer->block[mixer->due].sounding_effects)
		stereo_block_raise_peak(&mixer->peak[EFFECTS_MAX], &mixer->block[mixer->due].master);
}

static void copy_frames(const struct stereo_block *block, size_t from, size_t n_frames, float *const out[2],
                        size_t to)
{
	for (int side = 0; side < 2; side++)
		memcpy(out[side] + to, block->side[side] + from, n_frames * sizeof(float));
}

void mixer_read(const struct mixer *mixer, size_t from, size_t n_frames, const struct mixer_outputs *outputs,
                uint64_t wanted_stems, size_t to)
{
	const struct mixer_block *due = &mixer->block[mixer->due];

	copy_frames(&due->master, from, n_frames, outputs->master, to);
	for (uint64_t effects = due->sounding_effects & wanted_stems; effects; effects &= effects - 1) {
		const int effect = __builtin_ctzll(effects);

		copy_frames(&due->stem[effect], from, n_frames, outputs->stem[effect], to);
	}
}

bool mixer_is_silent(const struct mixer *mixer)
{
	for (size_t i = 0; i < COUNT_OF(mixer->block); i++)
		if (mixer->block[i].sounding_effects)
			return false;
	return true;
}
