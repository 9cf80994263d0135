#include "engine/mixer.h"

#include "base/macros.h"

#include <string.h>

_Static_assert(EFFECTS_MAX <= 64, "a uint64_t has a bit for each effect");
_Static_assert(N_LANES == 4, "add_lanes() adds four");
_Static_assert((int)SAMPLE_RATE_MAX <= ROOM_RATE_MAX, "the room has memory for every rate");
_Static_assert(SPEAKERS_MAX <= 2 * ROOM_PAIRS_MAX, "the room has an output for every speaker");

void mixer_init(struct mixer *mixer, unsigned sample_rate)
{
	mixer->block_s = BLOCK_FRAMES / (float)sample_rate;
	limiter_init(&mixer->limiter, mixer->block_s);
	room_init(&mixer->room, sample_rate);
}

void mixer_set_room(struct mixer *mixer, const struct channel_setting *setting, int frame,
                    unsigned fade_blocks)
{
	mixer->room_channel.n_banks = mixer->room.is_sounding;
	channel_change(&mixer->room_channel, setting, frame, fade_blocks);
}

struct bank_output *mixer_input(struct mixer *mixer, unsigned effect)
{
	if (!(mixer->gathered_effects >> effect & 1)) {
		mixer->gathered_effects |= UINT64_C(1) << effect;
		memset(&mixer->gathered[effect], 0, sizeof(mixer->gathered[effect]));
		mixer->gathered[effect].surround = mixer->surround.n_speakers ? &mixer->surround : NULL;
	}
	return &mixer->gathered[effect];
}

static void add_lanes(const struct bank_output *input, struct stereo_block *sum)
{
	for (int side = 0; side < 2; side++) {
		for (int i = 0; i < BLOCK_FRAMES; i++) {
			const lanes voices = input->side[side][i];

			sum->side[side][i] = (voices[0] + voices[1]) + (voices[2] + voices[3]);
		}
	}
}

static void fade_stem(struct mixer *mixer, int index, const struct stereo_block *input,
                      const struct channel *channel)
{
	struct mixer_block *newest = &mixer->block[mixer->due];
	struct stereo_block *stem = &newest->stem[index];

	/* Adding to 0 turns -0 into 0: a muted stem is digital silence to the bit. */
	memset(stem, 0, sizeof(*stem));
	stereo_block_add_faded(input, channel->previous_gain, channel->now.gain, channel->glide_from, stem);
	stereo_block_add_faded(stem, 1 - channel->previous_off_master, 1 - channel->now.off_master,
	                       channel->glide_from, &newest->master);
	stereo_block_raise_peak(&mixer->peak[index], stem);
}

/* Returns whether any of them feeds the room, and only then fills sends. */
static bool mix_effects(struct mixer *mixer, const struct channel channels[EFFECTS_MAX],
                        struct stereo_block *sends)
{
	bool has_sends = false;

	for (uint64_t effects = mixer->gathered_effects; effects; effects &= effects - 1) {
		const int effect = __builtin_ctzll(effects);
		const struct channel *channel = &channels[effect];
		struct stereo_block sum;

		add_lanes(&mixer->gathered[effect], &sum);
		fade_stem(mixer, effect, &sum, channel);
		if (channel->previous_send == 0 && channel->now.send == 0)
			continue;
		if (!has_sends)
			memset(sends, 0, sizeof(*sends));
		has_sends = true;
		stereo_block_add_faded(&sum, channel->previous_send, channel->now.send, channel->glide_from,
		                       sends);
	}
	return has_sends;
}

/* sends is NULL if there are none. Returns whether the room sounds, and only then fills wet. */
static bool mix_room(struct mixer *mixer, const struct stereo_block *sends,
                     struct stereo_block wet[ROOM_PAIRS_MAX])
{
	struct channel *channel = &mixer->room_channel;

	if (!sends && !mixer->room.is_sounding) {
		/* A fade goes on in silence. */
		channel_glide(channel, mixer->block_s);
		channel->now = channel->wanted;
		return false;
	}
	channel_glide(channel, mixer->block_s);
	if (channel->previous_gain == 0 && channel->now.gain == 0) {
		if (mixer->room.is_sounding)
			room_clear(&mixer->room);
		return false;
	}
	room_render(&mixer->room, sends, channel->now.param[ROOM_PARAM_DECAY], wet,
	            MAX(mixer->surround.n_speakers / 2, 1));
	fade_stem(mixer, STEM_ROOM, wet, channel);
	return true;
}

static bool is_sounding(const struct mixer_block *block)
{
	return block->sounding_effects || block->has_room;
}

void mixer_finish_block(struct mixer *mixer, const struct channel channels[EFFECTS_MAX])
{
	struct mixer_block *newest = &mixer->block[mixer->due];
	struct stereo_block sends, wet[ROOM_PAIRS_MAX];

	if (is_sounding(newest))
		memset(&newest->master, 0, sizeof(newest->master));
	newest->sounding_effects = mixer->gathered_effects;
	newest->has_room = mix_room(mixer, mix_effects(mixer, channels, &sends) ? &sends : NULL, wet);
	if (mixer->surround.n_speakers)
		surround_finish_block(&mixer->surround, newest->has_room ? wet : NULL, &mixer->room_channel);
	mixer->gathered_effects = 0;
	mixer->due = (mixer->due + 1) % COUNT_OF(mixer->block);

	struct mixer_block *due = &mixer->block[mixer->due];

	limiter_apply(&mixer->limiter, &newest->master, &due->master);
	if (is_sounding(due))
		stereo_block_raise_peak(&mixer->peak[N_STEMS], &due->master);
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
	surround_read(&mixer->surround, from, n_frames, outputs->speaker, to);
	for (uint64_t effects = due->sounding_effects & wanted_stems; effects; effects &= effects - 1) {
		const int effect = __builtin_ctzll(effects);

		copy_frames(&due->stem[effect], from, n_frames, outputs->stem[effect], to);
	}
	if (due->has_room && outputs->stem[STEM_ROOM][0])
		copy_frames(&due->stem[STEM_ROOM], from, n_frames, outputs->stem[STEM_ROOM], to);
}

bool mixer_is_silent(const struct mixer *mixer)
{
	for (size_t i = 0; i < COUNT_OF(mixer->block); i++)
		if (is_sounding(&mixer->block[i]))
			return false;
	return true;
}
