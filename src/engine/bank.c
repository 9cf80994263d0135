#include "engine/bank.h"

#include "base/macros.h"
#include "base/random.h"
#include "dsp/curves.h"
#include "dsp/wide.h"

#include <string.h>

/* A voice's level, pitch and place glide, because a rule, the key or a habit may change them while it sounds.
 */
#define SOUND_GLIDE_S 0.01F
#define DOUBLINGS_PER_DB 0.16609640F

/* A voice has ended once its mean level has stayed under -110 dBFS for this long. */
#define QUIET_LEVEL 3e-6F
#define QUIET_S 0.02F
/* No effect is this loud unless it has gone wrong. */
#define RUNAWAY_LEVEL 1e4F

static void clear_lane(struct bank *bank, int lane)
{
	lanes_int others = ~(lanes_int){ 0 };

	others[lane] = 0;
	for (size_t i = 0; i < bank->kind->state_size / sizeof(lanes); i++)
		bank->state[i] = (lanes)((lanes_int)bank->state[i] & others);
	bank->fade[lane] = 0;
	bank->gain[0][lane] = bank->gain[1][lane] = 0;
	bank->surround_gains.is_set[lane] = 0;
	bank->quiet_s[lane] = 0;
	bank->rate[lane] = 0;
	bank->mean_quality[lane] = 0;
	bank->db[lane] = bank->semitones[lane] = bank->place[lane] = bank->note[lane] = 0;
	bank->timbre[lane] = 0;
	bank->wander.place[lane] = bank->wander.goal[lane] = bank->wander.age_s[lane] = 0;
	tones_clear_lane(&bank->tones, lane);
}

void bank_init(struct bank *bank, const struct channel *channel, unsigned effect)
{
	const struct effect_kind *kind = channel->now.kind;

	memset(bank, 0, offsetof(struct bank, state) + kind->state_size);
	bank->kind = kind;
	bank->effect = effect;
	bank->twin = wide_twin(kind);
	bank->sample = channel->now.sample;
	bank->noise = bank->spread_noise = bank->rounding_noise = ~(lanes_bits){ 0 };
}

/* A place leans an effect's pan. That keeps the order of effects from left to right, and a hard pan hard. */
static lanes lean(float pan, lanes place)
{
	return pan + 2 * pan * (1 - pan) * place / (1 + place * (2 * pan - 1));
}

static lanes find_levels(const struct bank *bank)
{
	const lanes fade = bank->fade * bank->fade * (3 - 2 * bank->fade);

	return fade * lanes_exp2(bank->db * DOUBLINGS_PER_DB);
}

static void find_gains(const struct bank *bank, const struct channel *channel, lanes gain[2])
{
	const lanes pan = lean(channel->now.pan, wander_around(&bank->wander, bank->place));
	const lanes level = find_levels(bank);

	gain[0] = level * pan_law(1 - pan);
	gain[1] = level * pan_law(pan);
}

/* Takes each lane that share of the way to its voice's sound. */
static void approach_sounds(struct bank *bank, lanes share)
{
	static const struct sound none;
	lanes_int millibels = { 0 };
	lanes_int cents = { 0 };
	lanes_int place = { 0 };
	lanes_int note = { 0 };
	lanes_int timbre = { 0 };

#pragma GCC unroll 4
	for (int lane = 0; lane < N_LANES; lane++) {
		const struct sound *sound = bank->voice[lane] ? &bank->voice[lane]->sound : &none;

		millibels[lane] = sound->millibels;
		cents[lane] = sound->cents;
		place[lane] = (int32_t)sound->place;
		note[lane] = (int32_t)sound->note;
		timbre[lane] = sound->timbre;
	}

	const lanes held_place =
		lanes_clamp(__builtin_convertvector(place, lanes), -SOUND_PLACE_MAX, SOUND_PLACE_MAX);

	bank->db += (__builtin_convertvector(millibels, lanes) / 100 - bank->db) * share;
	bank->semitones += (__builtin_convertvector(cents, lanes) / 100 - bank->semitones) * share;
	bank->place += (held_place / 100 - bank->place) * share;
	bank->note += (__builtin_convertvector(note, lanes) - bank->note) * share;
	bank->timbre = lanes_select(share > 0, __builtin_convertvector(timbre, lanes), bank->timbre);
}

void bank_admit(struct bank *bank, struct voice *voice, const struct channel *channel,
                const struct engine_time *time, uint64_t seed)
{
	const int lane = __builtin_ctz(~bank->busy_lanes);
	lanes share = { 0 };
	lanes gain[2];

	clear_lane(bank, lane);
	bank->busy_lanes |= 1U << lane;
	bank->voice[lane] = voice;
	bank->noise[lane] = (uint32_t)random_next(&seed) | 1;
	bank->spread_noise[lane] = (uint32_t)random_next(&seed) | 1;
	bank->rounding_noise[lane] = (uint32_t)random_next(&seed) | 1;
	bank->wander.dice[lane] = (uint32_t)random_next(&seed) | 1;
	bank->fade[lane] = 1;
	share[lane] = 1;
	approach_sounds(bank, share);
	find_gains(bank, channel, gain);
	for (int side = 0; side < 2; side++)
		bank->gain[side][lane] = gain[side][lane];
	if (voice->driven_until < time->block)
		drive_advance(&voice->drive, (float)(time->block - voice->driven_until) * time->block_s,
		              lanes_of(0), lanes_of(0));
	drive_copy_lane(&bank->drive, lane, &voice->drive, 0);
	voice->bank = bank;
	voice->lane = lane;
}

/* block is the first that its bank will not drive it through. */
static void detach(struct voice *voice, int64_t block)
{
	voice->driven_until = block;
	drive_copy_lane(&voice->drive, 0, &voice->bank->drive, voice->lane);
	voice->bank->voice[voice->lane] = NULL;
	voice->bank = NULL;
}

static void release(struct voice *voice, const struct engine_time *time, int64_t from_block)
{
	detach(voice, from_block);
	voice->may_move_from = time->block + (int64_t)(BANK_FADE_S / time->block_s) + 2;
}

void bank_release(struct voice *voice, const struct engine_time *time)
{
	release(voice, time, time->block);
}

/* Gives each frame a random number of events, whose mean is the density of the runs under way.
 * Returns the lanes that have any. */
static lanes_int scatter_dense_runs(struct bank *bank, struct effect_block *block, lanes *n_events,
                                    lanes *quality_sum)
{
	lanes_bits spread_noise = bank->spread_noise;
	lanes_bits rounding_noise = bank->rounding_noise;
	lanes density = { 0 };
	lanes quality = { 0 };
	lanes total = { 0 };
	lanes_int has_runs = { 0 };

	for (int lane = 0; lane < N_LANES; lane++) {
		const struct voice *voice = bank->voice[lane];

		if (voice && voice->density) {
			density[lane] =
				(float)MIN((double)voice->density / VOICE_UNIT, VOICE_FRAME_COUNT_MAX / 2.0);
			quality[lane] = (float)((double)voice->quality_density / (double)voice->density);
			has_runs[lane] = -1;
		}
	}
	if (!lanes_which(has_runs))
		return has_runs;
	for (int i = 0; i < BLOCK_FRAMES; i++) {
		const lanes spread = 2 * density * lanes_random(&spread_noise);
		const lanes count = lanes_truncate(spread + lanes_random(&rounding_noise));

		block->count[i] = lanes_min(block->count[i] + count, lanes_of(VOICE_FRAME_COUNT_MAX));
		block->quality[i] =
			lanes_select(count > 0, lanes_max(block->quality[i], quality), block->quality[i]);
		total += count;
	}
	bank->spread_noise = spread_noise;
	bank->rounding_noise = rounding_noise;
	*n_events += total;
	*quality_sum += total * quality;
	return has_runs;
}

static void drive_voices(struct bank *bank, const struct engine_time *time, lanes_int has_voice,
                         lanes_int has_runs, lanes n_events, lanes quality_sum)
{
	const lanes_int is_driven = (n_events > 0) | has_runs;

	drive_advance(&bank->drive, time->block_s, n_events, quality_sum);
	bank->rate = lanes_select(has_voice, bank->drive.rate, bank->rate);
	bank->mean_quality = lanes_select(has_voice, bank->drive.mean_quality, bank->mean_quality);
	bank->quiet_s = lanes_where(~is_driven, bank->quiet_s);
	bank->idle_blocks = lanes_where(~is_driven, bank->idle_blocks + 1);
}

static void prepare_block(struct bank *bank, const struct channel *channel, const struct engine_time *time,
                          struct effect_block *block)
{
	const lanes_int has_voice =
		-(lanes_int){ !!bank->voice[0], !!bank->voice[1], !!bank->voice[2], !!bank->voice[3] };
	lanes n_events = { 0 };
	lanes quality_sum = { 0 };

	approach_sounds(bank, lanes_where(has_voice, lanes_of(time->block_s / SOUND_GLIDE_S)));
	bank->fade = lanes_select(has_voice, bank->fade,
	                          lanes_max(bank->fade - time->block_s / BANK_FADE_S, lanes_of(0)));
	if (channel->wanted.width > 0 || lanes_which(bank->wander.place != 0))
		wander_advance(&bank->wander, channel->wanted.width, time->block_s);
	/* A bank that is fading out after a change of kind keeps the parameters that it had. */
	if (bank_is_current(bank, channel))
		memcpy(bank->param, channel->now.param, sizeof(bank->param));
	memcpy(block->param, bank->param, sizeof(block->param));
	block->frame_s = time->frame_s;
	block->sample = bank->sample;
	block->pitch = lanes_exp2(bank->semitones / 12);
	block->note = bank->note;
	block->timbre = bank->timbre;
	voice_take_ticks(bank->voice, block, &n_events, &quality_sum);

	const lanes_int has_runs = scatter_dense_runs(bank, block, &n_events, &quality_sum);

	drive_voices(bank, time, has_voice, has_runs, n_events, quality_sum);
	block->rate = bank->rate;
	block->mean_quality = bank->mean_quality;
	block->is_tuned = channel->wanted.key.scale != 0;
	if (block->is_tuned && bank->kind->tone.lone_hz)
		tones_advance(&bank->tones, time->chord, &bank->kind->tone, channel->wanted.key, time->block,
		              n_events > 0, block);
	else
		bank->tones.key.scale = 0;
}

/* Returns each lane's mean level, having silenced any that is NaN or has run away. */
static lanes screen_output(struct bank *bank, const struct engine_time *time, lanes out[BLOCK_FRAMES])
{
	lanes level = { 0 };

	/* Four at a time, so that each sum need not wait for the last. */
	for (int i = 0; i < BLOCK_FRAMES; i += 4)
		level += (lanes_abs(out[i]) + lanes_abs(out[i + 1])) +
		         (lanes_abs(out[i + 2]) + lanes_abs(out[i + 3]));
	level /= BLOCK_FRAMES;
	for (unsigned wild = lanes_which(~(level < RUNAWAY_LEVEL)); wild; wild &= wild - 1) {
		const int lane = __builtin_ctz(wild);

		for (int i = 0; i < BLOCK_FRAMES; i++)
			out[i][lane] = 0;
		if (bank->voice[lane])
			detach(bank->voice[lane], time->block + 1);
		clear_lane(bank, lane);
	}
	return level;
}

static void mix_output(struct bank *bank, const struct channel *channel, const lanes out[BLOCK_FRAMES],
                       struct bank_output *output)
{
	lanes left = bank->gain[0];
	lanes right = bank->gain[1];

	find_gains(bank, channel, bank->gain);

	const int first = channel->glide_from;
	const float share = 1 / (float)(BLOCK_FRAMES - first);
	const lanes left_step = (bank->gain[0] - left) * share;
	const lanes right_step = (bank->gain[1] - right) * share;

	for (int i = 0; i < first; i++) {
		output->side[0][i] += out[i] * left;
		output->side[1][i] += out[i] * right;
	}
#pragma GCC unroll 4
	for (int i = first; i < BLOCK_FRAMES; i++) {
		const lanes sound = out[i];

		left += left_step;
		right += right_step;
		output->side[0][i] += sound * left;
		output->side[1][i] += sound * right;
	}
}

static void retire_lanes(struct bank *bank, lanes level, const struct engine_time *time)
{
	const lanes_int is_playing =
		bank->kind->is_playing ? bank->kind->is_playing(bank->state) : (lanes_int){ 0 };

	bank->quiet_s =
		lanes_select((level < QUIET_LEVEL) & ~is_playing, bank->quiet_s + time->block_s, lanes_of(0));

	const lanes_int has_ended = (bank->quiet_s > QUIET_S) | (bank->fade == 0);
	const lanes_int lingers = ~is_playing & (bank->idle_blocks * time->block_s > EFFECT_TAIL_MAX_S);

	for (unsigned due = lanes_which(has_ended | lingers) & bank->busy_lanes; due; due &= due - 1) {
		const int lane = __builtin_ctz(due);
		struct voice *voice = bank->voice[lane];

		if (has_ended[lane]) {
			if (voice)
				detach(voice, time->block + 1);
			clear_lane(bank, lane);
			bank->busy_lanes &= ~(1U << lane);
		} else if (voice) {
			release(voice, time, time->block + 1);
		}
	}
}

/* A place spans the whole ring, but a width only its quarter, or nobody could tell where a source is. */
static lanes ring_place(const struct bank *bank)
{
	return bank->place + (wander_around(&bank->wander, bank->place) - bank->place) / 4;
}

static void finish_block(struct bank *bank, const struct channel *channel, const struct engine_time *time,
                         lanes out[BLOCK_FRAMES], struct bank_output *output)
{
	const lanes level = screen_output(bank, time, out);

	mix_output(bank, channel, out, output);
	if (output->surround)
		surround_add_voices(output->surround, &bank->surround_gains, channel, find_levels(bank),
		                    ring_place(bank), out);
	retire_lanes(bank, level, time);
}

void bank_render(struct bank *bank, const struct channel *channel, const struct engine_time *time,
                 struct bank_output *output)
{
	struct effect_block block;
	lanes out[BLOCK_FRAMES];

	prepare_block(bank, channel, time, &block);
	bank->kind->render(bank->state, &block, &bank->noise, out);
	finish_block(bank, channel, time, out, output);
}

void bank_render_pair(struct bank *first, struct bank *second, const struct channel *channel,
                      const struct engine_time *time, struct bank_output *output)
{
	struct effect_block block[2];
	lanes out[2][BLOCK_FRAMES];

	if (!first->twin || !bank_is_current(first, channel) || !bank_is_current(second, channel)) {
		bank_render(first, channel, time, output);
		bank_render(second, channel, time, output);
		return;
	}
	prepare_block(first, channel, time, &block[0]);
	prepare_block(second, channel, time, &block[1]);

	const struct wide_half low = { first->state, &block[0], &first->noise, out[0] };
	const struct wide_half high = { second->state, &block[1], &second->noise, out[1] };

	wide_render(first->twin, &low, &high);
	finish_block(first, channel, time, out[0], output);
	finish_block(second, channel, time, out[1], output);
}
