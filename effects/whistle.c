/* A pea whistle. Each event is a puff of air across an edge, which sounds the chamber: nearly a sine when
 * blown softly, and with more harmonics when blown hard. The note sags as the puff runs out, the pea makes it
 * trill, and an outlier overblows it. */
#include "dsp/note.h"
#include "dsp/ramp.h"
#include "dsp/wave.h"

enum { PITCH, DECAY, BRIGHTNESS, AIR, TRILL, N_PARAMS };

static const struct effect_param params[N_PARAMS] = {
	[PITCH] = { "pitch", "Hz", "the note of a lone event", 220, 1320, 523.25F, true },
	[DECAY] = { "decay", "s", "how long a puff lasts", 0.01F, 0.2F, 0.05F, true },
	[BRIGHTNESS] = { "brightness", "", "how strong the harmonics are", 0, 1, 0.7F, false },
	[AIR] = { "air", "", "how much breath is in the tone", 0, 1, 0.2F, false },
	[TRILL] = { "trill", "", "how far the pea bends the note", 0, 1, 0.15F, false },
};

#define LEVEL 0.15F
#define SEMITONES 1.3F
#define AIR_Q 14.0F
#define AIR_LEVEL 0.35F
/* As shares of the frequency: the sag from full breath to none, and the widest trill. */
#define SAG 0.015F
#define WIDEST_TRILL 0.04F
#define OVERBLOWN_LEVEL 0.16F
#define OVERBLOWN_S 0.05F

struct whistle {
	struct motion motion;
	struct note note;
	lanes jet, pea, richness, level;
	struct filter chamber;
	struct resonator overblown;
};

/* [process] */
static void whistle_render(void *state, const struct effect_block *block, lanes_bits *noise,
                           lanes *restrict out)
{
	struct whistle *whistle = state;
	const struct motion *motion = &whistle->motion;
	const float *param = block->param;
	const float frame_s = block->frame_s;
	struct motion_block now;

	motion_advance(&whistle->motion, block, param[DECAY], &now);

	const lanes hz =
		motion_tone_hz(&whistle->motion, block, &now, param[PITCH] * block->pitch, SEMITONES);
	/* A tuned note holds still once the puffs have joined. */
	const lanes freedom = block->is_tuned ? 1 - motion->crowd : lanes_of(1);
	const lanes sag = SAG * freedom;
	const lanes trill = WIDEST_TRILL * param[TRILL] * freedom;
	const lanes step = wave_step(hz, frame_s);
	const lanes pea_step = wave_step(motion_hz(motion, lanes_of(14), 1), frame_s);
	const struct filter_tuning chamber = filter_tune(hz, lanes_of(AIR_Q), frame_s);
	const lanes air_level = AIR_LEVEL * param[AIR] * wave_noise_level(hz / AIR_Q, frame_s);
	const lanes overblown_hz = lanes_min(3 * hz, lanes_of(6000));
	const struct resonator_tuning overblown =
		resonator_tune(overblown_hz, lanes_of(OVERBLOWN_S), frame_s);
	const lanes blown = param[BRIGHTNESS] * lanes_sweep(0.04F, 0.85F, motion->power);
	const lanes rich = wave_limit_richness(blown, hz);
	struct ramp richness = ramp_to(&whistle->richness, rich, now.was_quiet);
	struct ramp level = ramp_to(&whistle->level, wave_level(rich), now.was_quiet);

	for (int i = 0; i < BLOCK_FRAMES; i++) {
		const lanes breath = now.breath[i];
		/* Still until blown, so that every lone event starts alike. */
		const lanes_int is_blown = breath > 0;
		const lanes pea = lanes_sine(wave_advance(&whistle->pea, lanes_where(is_blown, pea_step)));
		const lanes bend = 1 + sag * (breath - 0.5F) + trill * pea;
		const lanes jet = wave_advance(&whistle->jet, lanes_where(is_blown, step * bend));
		const lanes tone = wave_full(jet, ramp_next(&richness)) * ramp_next(&level);
		const lanes air =
			filter_next(&whistle->chamber, &chamber, wave_noise(noise) * air_level * breath).band;

		out[i] = LEVEL * (tone * breath + air) +
		         OVERBLOWN_LEVEL * resonator_next(&whistle->overblown, &overblown, now.accent[i]);
	}
	note_blend(&whistle->note, motion, &now, frame_s, LEVEL, out);
}

/* [process] */
static lanes whistle_lone_hz(const struct effect_block *block)
{
	return block->param[PITCH] * block->pitch;
}

const struct effect_kind effect_whistle = {
	.name = "whistle",
	.description = "short toots that flutter, then join in one clear note",
	.params = params,
	.n_params = N_PARAMS,
	.state_size = sizeof(struct whistle),
	.render = whistle_render,
	.tone = { whistle_lone_hz, SEMITONES, .steady_speed = 4.5F },
};
