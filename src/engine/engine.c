#include "engine/engine.h"

#include "base/clock.h"
#include "base/macros.h"
#include "engine/denormals.h"
#include "engine/quantiser.h"
#include "engine/schedule.h"

#include <errno.h>
#include <string.h>

/* At worst every voice is alone in one bank while it fades out of another. */
enum { BANKS_MAX = 2 * VOICES_MAX };

struct engine {
	struct engine_time time;
	double frames_per_ns;
	unsigned sample_rate;
	struct tempo_setting tempo;
	struct beat_clock clock;
	size_t frames_unread; /* of the mixer's due block */
	bool has_unplaced_voices;
	uint64_t moving_channels; /* a bit for each that was set and has not come to rest */
	struct channel channel[EFFECTS_MAX];
	struct voice voice[VOICES_MAX];
	size_t n_banks;
	struct bank *bank[BANKS_MAX]; /* the first n_banks are sounding */
	struct chord chord;
	struct mixer mixer;
	struct bank bank_memory[BANKS_MAX];
	struct schedule schedule;
	struct change_queue changes;
	struct quantiser quantiser;
};

size_t engine_size(void)
{
	return sizeof(struct engine);
}

struct engine *engine_init(void *memory, unsigned sample_rate)
{
	struct engine *engine = memory;

	engine->time.frame_s = 1 / (float)sample_rate;
	engine->time.block_s = BLOCK_FRAMES / (float)sample_rate;
	engine->time.chord = &engine->chord;
	engine->frames_per_ns = sample_rate / (double)NS_PER_S;
	engine->sample_rate = sample_rate;
	engine_set_tempo(engine,
	                 &(struct tempo_setting){ SYNC_INTERNAL, TEMPO_INITIAL, TEMPO_BEATS_INITIAL });
	for (size_t i = 0; i < BANKS_MAX; i++)
		engine->bank[i] = &engine->bank_memory[i];
	mixer_init(&engine->mixer, sample_rate);
	return engine;
}

void engine_set_speakers(struct engine *engine, unsigned n_speakers)
{
	surround_init(&engine->mixer.surround, n_speakers, engine->time.block_s);
}

static void set_effect(struct engine *engine, unsigned effect, const struct channel_setting *setting,
                       int frame, unsigned fade_blocks)
{
	if (effect == STEM_ROOM) {
		mixer_set_room(&engine->mixer, setting, frame, fade_blocks);
		return;
	}
	engine->has_unplaced_voices |= setting->kind != engine->channel[effect].now.kind ||
	                               setting->sample != engine->channel[effect].now.sample;
	engine->moving_channels |= UINT64_C(1) << effect;
	channel_change(&engine->channel[effect], setting, frame, fade_blocks);
	quantiser_set_grid(&engine->quantiser, effect, setting->grid);
}

void engine_set_effect(struct engine *engine, unsigned effect, const struct channel_setting *setting)
{
	set_effect(engine, effect, setting, 0, 0);
}

static int64_t next_frame(const struct engine *engine)
{
	return engine->time.block * BLOCK_FRAMES;
}

static void set_tempo(struct engine *engine, const struct tempo_setting *tempo, int64_t frame)
{
	if (tempo_is_same(tempo, &engine->tempo))
		return;
	if (!engine->clock.is_led || tempo->sync != engine->tempo.sync)
		beat_clock_set_tempo(&engine->clock, tempo, (double)frame, engine->sample_rate);
	engine->tempo = *tempo;
}

void engine_set_tempo(struct engine *engine, const struct tempo_setting *tempo)
{
	set_tempo(engine, tempo, next_frame(engine));
}

static void make_changes(struct engine *engine, int64_t before)
{
	for (const struct engine_change *change; (change = change_queue_take(&engine->changes, before));) {
		const int offset = (int)MAX(change->frame - next_frame(engine), 0);

		if (change->effect == CHANGE_OF_TEMPO)
			set_tempo(engine, &change->tempo, next_frame(engine) + offset);
		else
			set_effect(engine, change->effect, &change->setting, offset,
			           (unsigned)(change->fade_s / engine->time.block_s));
	}
}

int engine_add_change(struct engine *engine, const struct engine_change *change)
{
	if (change_queue_length(&engine->changes) == CHANGES_MAX)
		return -ENOSPC;
	change_queue_add(&engine->changes, change);
	make_changes(engine, next_frame(engine) + 1);
	return 0;
}

const struct tempo_setting *engine_tempo(const struct engine *engine)
{
	return &engine->tempo;
}

struct beat_clock *engine_clock(struct engine *engine)
{
	return &engine->clock;
}

const struct grid_lines *engine_grid_lines(const struct engine *engine)
{
	return &engine->quantiser.lines;
}

int engine_add_cue(struct engine *engine, const struct cue *cue)
{
	return schedule_add(&engine->schedule, cue, engine->frames_per_ns);
}

static struct bank *bank_with_room(struct engine *engine, unsigned effect)
{
	struct channel *channel = &engine->channel[effect];

	for (size_t i = 0; i < engine->n_banks; i++) {
		struct bank *bank = engine->bank[i];

		if (bank->effect == effect && bank_is_current(bank, channel) && bank_has_room(bank))
			return bank;
	}
	if (engine->n_banks == BANKS_MAX)
		return NULL;
	channel->n_banks++;
	bank_init(engine->bank[engine->n_banks], channel, effect);
	return engine->bank[engine->n_banks++];
}

/* Gives a voice with events a lane in its effect. Returns false if it has to wait to move there. */
static bool place_voice(struct engine *engine, struct voice *voice)
{
	const unsigned effect = voice->sound.effect;
	const struct channel *channel = &engine->channel[effect];

	if (voice->bank) {
		if (voice->bank->effect == effect && bank_is_current(voice->bank, channel))
			return true;
		if (engine->time.block < voice->may_move_from)
			return false;
		bank_release(voice, &engine->time);
	}
	if (!voice_has_events(voice))
		return true;

	struct bank *bank = channel->now.kind ? bank_with_room(engine, effect) : NULL;

	if (bank) {
		bank_admit(bank, voice, channel, &engine->time,
		           (uint64_t)(engine->time.block * VOICES_MAX + (voice - engine->voice)));
	} else {
		voice_drop_ticks(voice);
	}
	return bank || !voice->density;
}

static void place_voices(struct engine *engine)
{
	engine->has_unplaced_voices = false;
	for (size_t i = 0; i < engine->schedule.n_voices_used; i++)
		engine->has_unplaced_voices |= !place_voice(engine, &engine->voice[i]);
}

static void glide_channels(struct engine *engine)
{
	for (uint64_t moving = engine->moving_channels; moving; moving &= moving - 1) {
		const int effect = __builtin_ctzll(moving);

		channel_glide(&engine->channel[effect], engine->time.block_s);
		if (!engine->channel[effect].is_gliding)
			engine->moving_channels &= ~(UINT64_C(1) << effect);
	}
}

/* In pairs. Each effect's banks are added up in their order, so the sum does not depend on the pairing. */
static void render_banks(struct engine *engine)
{
	struct bank *single[EFFECTS_MAX];
	uint64_t has_single = 0;

	for (size_t i = 0; i < engine->n_banks; i++) {
		struct bank *bank = engine->bank[i];
		const unsigned effect = bank->effect;

		if (has_single >> effect & 1)
			bank_render_pair(single[effect], bank, &engine->channel[effect], &engine->time,
			                 mixer_input(&engine->mixer, effect));
		single[effect] = bank;
		has_single ^= UINT64_C(1) << effect;
	}
	for (; has_single; has_single &= has_single - 1) {
		const unsigned effect = (unsigned)__builtin_ctzll(has_single);

		bank_render(single[effect], &engine->channel[effect], &engine->time,
		            mixer_input(&engine->mixer, effect));
	}
}

static void free_silent_banks(struct engine *engine)
{
	size_t n_sounding = 0;

	for (size_t i = 0; i < engine->n_banks; i++) {
		struct bank *bank = engine->bank[i];

		if (bank->busy_lanes) {
			engine->bank[i] = engine->bank[n_sounding];
			engine->bank[n_sounding++] = bank;
		} else {
			engine->channel[bank->effect].n_banks--;
		}
	}
	engine->n_banks = n_sounding;
}

static void render_block(struct engine *engine)
{
	const size_t n_voices = engine->schedule.n_voices_used;

	make_changes(engine, next_frame(engine) + BLOCK_FRAMES);
	glide_channels(engine);
	engine->has_unplaced_voices |= schedule_deal(&engine->schedule, engine->voice);
	if (quantiser_is_active(&engine->quantiser))
		engine->has_unplaced_voices |= quantiser_begin_block(
			&engine->quantiser, &engine->clock, next_frame(engine), engine->voice, n_voices);
	if (engine->has_unplaced_voices)
		place_voices(engine);
	render_banks(engine);
	quantiser_end_block(&engine->quantiser, engine->voice, n_voices);
	free_silent_banks(engine);
	mixer_finish_block(&engine->mixer, engine->channel);
	engine->time.block++;
}

/* Returns a bit for each effect whose stem is wanted. */
static uint64_t silence_stems(const struct mixer_outputs *outputs, size_t n_frames)
{
	uint64_t wanted = 0;

	for (int stem = 0; stem < N_STEMS; stem++) {
		if (!outputs->stem[stem][0])
			continue;
		if (stem != STEM_ROOM)
			wanted |= UINT64_C(1) << stem;
		for (int side = 0; side < 2; side++)
			memset(outputs->stem[stem][side], 0, n_frames * sizeof(float));
	}
	return wanted;
}

void engine_render(struct engine *engine, size_t n_frames, const struct mixer_outputs *outputs)
{
	const uint64_t wanted_stems = silence_stems(outputs, n_frames);
	const unsigned callers_mode = denormals_mode();

	denormals_set_mode(callers_mode | DENORMALS_FLUSH);
	for (size_t done = 0; done < n_frames;) {
		if (!engine->frames_unread) {
			render_block(engine);
			engine->frames_unread = BLOCK_FRAMES;
		}

		const size_t length = MIN(engine->frames_unread, n_frames - done);

		mixer_read(&engine->mixer, BLOCK_FRAMES - engine->frames_unread, length, outputs,
		           wanted_stems, done);
		engine->frames_unread -= length;
		done += length;
	}
	denormals_set_mode(callers_mode);
}

bool engine_sounds_sample(const struct engine *engine, unsigned effect, const struct sample *sample)
{
	for (size_t i = 0; i < engine->n_banks; i++)
		if (engine->bank[i]->effect == effect && engine->bank[i]->sample == sample)
			return true;
	return false;
}

void engine_take_peaks(struct engine *engine, float peak[N_STEMS + 1])
{
	memcpy(peak, engine->mixer.peak, sizeof(engine->mixer.peak));
	memset(engine->mixer.peak, 0, sizeof(engine->mixer.peak));
}

size_t engine_room(const struct engine *engine)
{
	return SCHEDULE_ENTRIES - engine->schedule.n_waiting;
}

bool engine_is_idle(const struct engine *engine)
{
	return !engine->schedule.n_waiting && !engine->quantiser.is_holding && !engine->n_banks &&
	       mixer_is_silent(&engine->mixer);
}
