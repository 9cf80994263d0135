#include "engine/bank.h"

#include "base/macros.h"
#include "base/random.h"
#include "dsp/curves.h"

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
	bank->quiet_s[lane] = 0;
	bank->block.rate[lane] = 0;
	bank->block.mean_quality[lane] = 0;
	bank->db[lane] = bank->semitones[lane] = bank->place[lane] = bank->block.note[lane] = 0;
}

void bank_init(struct bank *bank, const struct channel *channel, unsigned effect)
{
	const struct effect_kind *kind = channel->now.kind;

	memset(bank, 0, offsetof(struct bank, state) + kind->state_size);
	bank->kind = kind;
	bank->effect = effect;
	bank->block.sample = channel->now.sample;
	bank->noise = bank->scatter_noise = ~(lanes_bits){ 0 };
}

/* A quarter of a sine, for constant power across the field. */
static lanes pan_law(lanes toward)
{
	return toward * (1.5708F - toward * toward * (0.6441F - 0.0733F * toward * toward));
}

/* A place leans an effect's pan. That keeps the order of effects from left to right, and a hard pan hard. */
static lanes lean(float pan, lanes place)
{
	return pan + 2 * pan * (1 - pan) * place / (1 + place * (2 * pan - 1));
}

static lanes side_gain(const struct bank *bank, const struct channel *channel, int side)
{
	const lanes pan = lean(channel->now.pan, bank->place);
	const lanes fade = bank->fade * bank->fade * (3 - 2 * bank->fade);

	return fade * lanes_exp2(bank->db * DOUBLINGS_PER_DB) * pan_law(side ? pan : 1 - pan);
}

static void approach_sound(struct bank *bank, int lane, struct sound sound, float share)
{
	bank->db[lane] += ((float)sound.millibels / 100 - bank->db[lane]) * share;
	bank->semitones[lane] += ((float)sound.cents / 100 - bank->semitones[lane]) * share;
	bank->place[lane] +=
		((float)CLAMP(sound.place, -SOUND_PLACE_MAX, SOUND_PLACE_MAX) / 100 - bank->place[lane]) *
		share;
	bank->block.note[lane] += ((float)sound.note - bank->block.note[lane]) * share;
}

void bank_admit(struct bank *bank, struct voice *voice, const struct channel *channel, uint64_t seed)
{
	const int lane = __builtin_ctz(~bank->busy_lanes);

	clear_lane(bank, lane);
	bank->busy_lanes |= 1U << lane;
	bank->voice[lane] = voice;
	bank->noise[lane] = (uint32_t)random_next(&seed) | 1;
	bank->scatter_noise[lane] = (uint32_t)random_next(&seed) | 1;
	bank->fade[lane] = 1;
	approach_sound(bank, lane, voice->sound, 1);
	for (int side = 0; side < 2; side++)
		bank->gain[side][lane] = side_gain(bank, channel, side)[lane];
	voice->bank = bank;
	voice->lane = lane;
}

static void detach(struct voice *voice)
{
	voice->bank->voice[voice->lane] = NULL;
	voice->bank = NULL;
}

void bank_release(struct voice *voice, const struct engine_time *time)
{
	detach(voice);
	voice->may_move_from = time->block + (int64_t)(BANK_FADE_S / time->block_s) + 2;
}

/* Gives each frame a random number of events, whose mean is the density of the runs under way. */
static void scatter_dense_runs(struct bank *bank, lanes *n_events, lanes *quality_sum)
{
	struct effect_block *block = &bank->block;
	lanes density = { 0 };
	lanes quality = { 0 };
	lanes total = { 0 };
	bool has_runs = false;

	for (int lane = 0; lane < N_LANES; lane++) {
		const struct voice *voice = bank->voice[lane];

		if (voice && voice->density) {
			density[lane] =
				(float)MIN((double)voice->density / VOICE_UNIT, VOICE_FRAME_COUNT_MAX / 2.0);
			quality[lane] = (float)((double)voice->quality_density / (double)voice->density);
			has_runs = true;
		}
	}
	for (int i = 0; has_runs && i < BLOCK_FRAMES; i++) {
		const lanes spread = 2 * density * lanes_random(&bank->scatter_noise);
		const lanes count = lanes_truncate(spread + lanes_random(&bank->scatter_noise));

		block->count[i] = lanes_min(block->count[i] + count, lanes_of(VOICE_FRAME_COUNT_MAX));
		block->quality[i] =
			lanes_select(count > 0, lanes_max(block->quality[i], quality), block->quality[i]);
		total += count;
	}
	*n_events += total;
	*quality_sum += total * quality;
}

static void drive_voice(struct voice *voice, const struct engine_time *time, float n_events,
                        float quality_sum)
{
	struct effect_block *block = &voice->bank->block;

	if (voice->driven_until < time->block)
		drive_advance(&voice->drive, (float)(time->block - voice->driven_until) * time->block_s, 0,
		              0);
	drive_advance(&voice->drive, time->block_s, n_events, quality_sum);
	voice->driven_until = time->block + 1;
	if (n_events > 0 || voice->density) {
		voice->last_event = time->block;
		voice->bank->quiet_s[voice->lane] = 0;
	}
	approach_sound(voice->bank, voice->lane, voice->sound, time->block_s / SOUND_GLIDE_S);
	block->rate[voice->lane] = voice->drive.rate;
	block->mean_quality[voice->lane] = voice->drive.mean_quality;
}

static void prepare_block(struct bank *bank, const struct channel *channel, const struct engine_time *time)
{
	struct effect_block *block = &bank->block;
	lanes n_events = { 0 };
	lanes quality_sum = { 0 };

	memset(block->count, 0, sizeof(block->count));
	memset(block->quality, 0, sizeof(block->quality));
	block->frame_s = time->frame_s;
	/* A bank that is fading out after a change of kind keeps the parameters that it had. */
	if (bank_is_current(bank, channel))
		memcpy(block->param, channel->now.param, sizeof(block->param));
	for (int lane = 0; lane < N_LANES; lane++)
		if (bank->voice[lane] && bank->voice[lane]->struck_frames)
			voice_take_ticks(bank->voice[lane], block, &n_events, &quality_sum);
	scatter_dense_runs(bank, &n_events, &quality_sum);
	for (int lane = 0; lane < N_LANES; lane++) {
		if (bank->voice[lane])
			drive_voice(bank->voice[lane], time, n_events[lane], quality_sum[lane]);
		else
			bank->fade[lane] = MAX(bank->fade[lane] - time->block_s / BANK_FADE_S, 0);
	}
	block->pitch = lanes_exp2(bank->semitones / 12);
}

/* Returns each lane's mean level, having silenced any that is NaN or has run away. */
static lanes screen_output(struct bank *bank, lanes out[BLOCK_FRAMES])
{
	lanes level = { 0 };

	for (int i = 0; i < BLOCK_FRAMES; i++)
		level += lanes_abs(out[i]);
	level /= BLOCK_FRAMES;
	for (int lane = 0; lane < N_LANES; lane++) {
		if (level[lane] < RUNAWAY_LEVEL)
			continue;
		for (int i = 0; i < BLOCK_FRAMES; i++)
			out[i][lane] = 0;
		if (bank->voice[lane])
			detach(bank->voice[lane]);
		clear_lane(bank, lane);
	}
	return level;
}

static void mix_output(struct bank *bank, const struct channel *channel, const lanes out[BLOCK_FRAMES],
                       struct bank_output *output)
{
	for (int side = 0; side < 2; side++) {
		const lanes target = side_gain(bank, channel, side);
		const lanes step = (target - bank->gain[side]) / BLOCK_FRAMES;
		lanes gain = bank->gain[side];

		for (int i = 0; i < BLOCK_FRAMES; i++) {
			gain += step;
			output->side[side][i] += out[i] * gain;
		}
		bank->gain[side] = target;
	}
}

static void retire_lanes(struct bank *bank, lanes level, const struct engine_time *time)
{
	const lanes_int is_playing =
		bank->kind->is_playing ? bank->kind->is_playing(bank->state) : (lanes_int){ 0 };

	bank->quiet_s =
		lanes_select((level < QUIET_LEVEL) & ~is_playing, bank->quiet_s + time->block_s, lanes_of(0));
	for (int lane = 0; lane < N_LANES; lane++) {
		struct voice *voice = bank->voice[lane];

		if (!(bank->busy_lanes >> lane & 1))
			continue;
		if (bank->quiet_s[lane] > QUIET_S || bank->fade[lane] == 0) {
			if (voice)
				detach(voice);
			clear_lane(bank, lane);
			bank->busy_lanes &= ~(1U << lane);
		} else if (voice && !is_playing[lane] &&
		           (float)(time->block - voice->last_event) * time->block_s > EFFECT_TAIL_MAX_S) {
			bank_release(voice, time);
		}
	}
}

void bank_render(struct bank *bank, const struct channel *channel, const struct engine_time *time,
                 struct bank_output *output)
{
	lanes out[BLOCK_FRAMES];

	prepare_block(bank, channel, time);
	bank->kind->render(bank->state, &bank->block, &bank->noise, out);

	const lanes level = screen_output(bank, out);

	mix_output(bank, channel, out, output);
	retire_lanes(bank, level, time);
}
