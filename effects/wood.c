/* A wooden bar. Each event is a mallet's blow, never twice in the same place, on four bending modes that die
 * sooner the higher they are. A harder blow reaches the higher ones, and a faster roll moves to shorter bars.
 * Blows too fast to count make the bar sing as if bowed, and an outlier is the crack of a clave. */
#include "dsp/modes.h"
#include "dsp/note.h"
#include "dsp/ramp.h"
#include "dsp/wave.h"

enum { PITCH, DECAY, BRIGHTNESS, ARCH, SCATTER, N_PARAMS };

static const struct effect_param params[N_PARAMS] = {
	[PITCH] = { "pitch", "Hz", "the note of a lone event", 110, 880, 261.63F, true },
	[DECAY] = { "decay", "s", "how long a knock rings", 0.008F, 0.2F, 0.035F, true },
	[BRIGHTNESS] = { "brightness", "", "how hard the mallet is", 0, 1, 0.8F, false },
	[ARCH] = { "arch", "", "from a plain block to a marimba's bar", 0, 1, 0, false },
	[SCATTER] = { "scatter", "", "how much the knocks differ", 0, 1, 0.35F, false },
};

enum { N_MODES = 4, N_BOWED = 2 };

/* A uniform bar with free ends. */
static const struct mode modes[N_MODES] = {
	{ 1, 1, 1, 0.7F },
	{ 2.756F, 0.5F, 0.06F, 1 },
	{ 5.404F, 0.25F, 0.004F, 0.9F },
	{ 8.933F, 0.12F, 0, 0.7F },
};

/* The same bar with an arch cut under it, as a marimba's is. */
static const float arched_ratios[N_MODES] = { 1, 4, 10, 17 };

#define KNOCK_LEVEL 0.18F
#define BOWED_LEVEL 0.11F
#define SEMITONES 1.5F
#define RING_GAPS 1.2F
/* Any shorter, and a roll is noise with no note in it. */
#define SHORTEST_RING_S 0.006F
/* The modes are retuned once a block, which zips if a fader is thrown. */
#define TUNING_GLIDE_S 0.03F
/* Between the second mode and the third. */
#define CLAVE_RATIO 4.0F
#define CLAVE_LEVEL 0.24F
#define CLAVE_S 0.025F

struct wood {
	struct motion motion;
	struct note note;
	struct aim aim;
	lanes hz, rebound, phase[N_BOWED], bowed_level[N_BOWED];
	struct resonator bar[N_MODES], clave;
	struct filter air;
};

/* [process] */
static void wood_render(void *state, const struct effect_block *block, lanes_bits *noise, lanes *restrict out)
{
	struct wood *wood = state;
	const struct motion *motion = &wood->motion;
	const float *param = block->param;
	const float frame_s = block->frame_s;
	struct motion_block now;
	struct resonator_tuning bar[N_MODES];
	lanes blow[N_MODES];
	lanes step[N_BOWED];
	struct ramp bowed[N_BOWED];

	(void)noise;
	motion_advance(&wood->motion, block, param[DECAY], &now);

	const lanes key_hz =
		ramp_glide(&wood->hz, param[PITCH] * block->pitch, TUNING_GLIDE_S, frame_s, now.was_quiet);
	const lanes hz = motion_tone_hz(&wood->motion, block, &now, key_hz, SEMITONES);
	const lanes ring_s = mode_decay_s(motion, param[DECAY], RING_GAPS, SHORTEST_RING_S);
	const lanes hardness = param[BRIGHTNESS] * (0.15F + 0.85F * motion->power);
	const lanes knock = KNOCK_LEVEL * (1 - 0.25F * motion->crowd) * (1 - 0.6F * motion->fusion);
	const lanes rebound_kept = lanes_decay(0.3F * ring_s, frame_s);
	/* A small thing moves little air below its note, and dense blows would leave a rumble there. */
	const struct filter_tuning air = filter_tune(0.6F * hz, lanes_of(0.7F), frame_s);
	const struct resonator_tuning clave =
		resonator_tune(lanes_min(CLAVE_RATIO * hz, lanes_of(6000)), lanes_of(CLAVE_S), frame_s);

	for (int n = 0; n < N_MODES; n++) {
		const struct mode *mode = &modes[n];
		const float ratio = mode->ratio + param[ARCH] * (arched_ratios[n] - mode->ratio);
		/* A tuned bar's sung modes are harmonics, as a xylophone's are. */
		const lanes mode_hz =
			hz * (block->is_tuned && n < N_BOWED ? (float)(int)(ratio + 0.5F) : ratio);
		/* The note itself stays, however high it is tuned. */
		const lanes level = mode_level(mode, n > 0 ? mode_hz : lanes_of(0), hardness);

		bar[n] = resonator_tune(mode_hz, mode->life * ring_s, frame_s);
		blow[n] = knock * level * aim_share(&wood->aim, n, param[SCATTER] * (n > 0 ? 1 : 0.3F));
		if (n < N_BOWED) {
			const lanes sung = BOWED_LEVEL * sqrtf(mode->life) * level * motion->fusion;

			step[n] = wave_step(mode_hz, frame_s);
			bowed[n] = ramp_to(&wood->bowed_level[n], sung, now.was_quiet);
		}
	}
	aim_advance(&wood->aim, &now);

	for (int i = 0; i < BLOCK_FRAMES; i++) {
		const lanes force = hammer_next(&wood->rebound, rebound_kept, now.strike[i]);
		lanes knocks = { 0 };
		lanes song = { 0 };

#pragma GCC unroll 4
		for (int n = 0; n < N_MODES; n++)
			knocks += resonator_next(&wood->bar[n], &bar[n], blow[n] * force);
#pragma GCC unroll 4
		for (int n = 0; n < N_BOWED; n++)
			song += lanes_sine(wave_advance(&wood->phase[n], step[n])) * ramp_next(&bowed[n]);
		out[i] = filter_next(&wood->air, &air, knocks).high + song * now.breath[i] +
		         CLAVE_LEVEL * resonator_next(&wood->clave, &clave, now.accent[i]);
	}
	note_blend(&wood->note, motion, &now, frame_s, 0.8F * KNOCK_LEVEL, out);
}

/* [process] */
static lanes wood_lone_hz(const struct effect_block *block)
{
	return block->param[PITCH] * block->pitch;
}

const struct effect_kind effect_wood = {
	.name = "wood",
	.description = "knocks on a block that roll, then sing",
	.params = params,
	.n_params = N_PARAMS,
	.state_size = sizeof(struct wood),
	.render = wood_render,
	.tone = { wood_lone_hz, SEMITONES, .steady_speed = 6 },
};
