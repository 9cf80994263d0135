/* Bagpipes. Each event squeezes the bag, which feeds a conical chanter and two cylindrical drones an octave
 * apart. The drones hold the key while the chanter climbs the pipes' own scale with the rate. More pressure
 * makes the reeds beat harder and brighter, and an outlier is a high grace note. */
#include "base/macros.h"
#include "dsp/note.h"
#include "dsp/ramp.h"
#include "dsp/wave.h"

enum { PITCH, DECAY, BRIGHTNESS, DRONES, GLIDE, N_PARAMS };

static const struct effect_param params[N_PARAMS] = {
	[PITCH] = { "pitch", "Hz", "the chanter's lowest note", 110, 440, 261.63F, true },
	[DECAY] = { "decay", "s", "how long a squeeze lasts", 0.02F, 0.2F, 0.09F, true },
	[BRIGHTNESS] = { "brightness", "", "how hard the reeds beat", 0, 1, 0.85F, false },
	[DRONES] = { "drones", "", "how loud the drones are", 0, 1, 0.5F, false },
	[GLIDE] = { "glide", "s", "how long a change of note takes", 0.002F, 0.3F, 0.008F, true },
};

/* Mixolydian in just intonation, so that every note is at rest against the drones. */
static const float scale[] = { 1, 9.0F / 8, 5.0F / 4, 4.0F / 3, 3.0F / 2, 5.0F / 3, 7.0F / 4 };

/* With variety, a type's name chooses one of these. Each number multiplies what the parameters give. */
static const struct {
	float reed, drone_level, drone_pitch;
} timbres[1 + EFFECT_TIMBRES] = {
	{ 1, 1, 1 },       /* the plain pipes */
	{ 0.1F, 0, 1 },    /* a flute */
	{ 0.6F, 0, 1 },    /* an oboe */
	{ 1.1F, 0, 1 },    /* a harsh reed */
	{ 0.1F, 1.4F, 1 }, /* a flute over low drones */
	{ 0.1F, 1.4F, 3 }, /* a flute among drones a twelfth higher */
	{ 1.1F, 1.4F, 2 }, /* a harsh reed over drones an octave higher */
};

#define LEVEL 0.13F
#define DEGREES_A_DOUBLING 1.2F
/* The fingers move once the rate is this many degrees from their note, so that they do not dither. */
#define FINGER_SLACK 0.65F
/* The bag smooths the drones' air, and the chanter shows the rhythm. */
#define BAG_S 0.006F
#define GRACE_HARMONIC 12.0F
#define GRACE_LEVEL 0.16F
#define GRACE_S 0.05F

struct pipe {
	lanes phase, richness, level;
};

struct bagpipes {
	struct motion motion;
	struct note note;
	struct pipe chanter, drone;
	lanes chanter_step, tenor_phase, degree, interval, bag;
	struct resonator grace;
};

/* Moves the fingers, and returns the chanter's frequency over its lowest. */
static lanes bagpipes_finger(struct bagpipes *pipes, float glide_s, float frame_s, lanes_int was_quiet)
{
	const lanes wanted = pipes->motion.speed * DEGREES_A_DOUBLING;
	const lanes_int moves = was_quiet | (lanes_abs(wanted - pipes->degree) > FINGER_SLACK);
	lanes interval = { 0 };

	pipes->degree = lanes_select(moves, lanes_truncate(wanted + 0.5F), pipes->degree);
	for (int lane = 0; lane < N_LANES; lane++) {
		const unsigned degree = (unsigned)pipes->degree[lane];

		interval[lane] = scale[degree % COUNT_OF(scale)] * (float)(1U << degree / COUNT_OF(scale));
	}
	return ramp_glide(&pipes->interval, interval, glide_s, frame_s, was_quiet);
}

/* [process] */
static void bagpipes_render(void *state, const struct effect_block *block, lanes_bits *noise,
                            lanes *restrict out)
{
	struct bagpipes *pipes = state;
	const struct motion *motion = &pipes->motion;
	const float *param = block->param;
	const float frame_s = block->frame_s;
	struct motion_block now;

	(void)noise;
	motion_advance(&pipes->motion, block, param[DECAY], &now);

	lanes reed_share = { 0 }, drone_share = { 0 }, drone_pitch = { 0 };

	for (int lane = 0; lane < N_LANES; lane++) {
		const unsigned timbre = MIN((unsigned)block->timbre[lane], (unsigned)EFFECT_TIMBRES);

		reed_share[lane] = timbres[timbre].reed;
		drone_share[lane] = timbres[timbre].drone_level;
		drone_pitch[lane] = timbres[timbre].drone_pitch;
	}

	const lanes key_hz = param[PITCH] * block->pitch;
	const lanes chanter_hz =
		block->is_tuned ? motion_glide(&pipes->motion, block, &now, param[GLIDE])
				: key_hz * bagpipes_finger(pipes, param[GLIDE], frame_s, now.was_quiet);
	const lanes tenor_hz = block->is_tuned ? block->drone_hz : key_hz;
	const lanes tenor_step = wave_step(drone_pitch * tenor_hz, frame_s);
	const lanes bag_lag = lanes_decay(lanes_of(BAG_S), frame_s);
	const struct resonator_tuning grace =
		resonator_tune(GRACE_HARMONIC * key_hz, lanes_of(GRACE_S), frame_s);
	const lanes beat = param[BRIGHTNESS] * (0.25F + 0.75F * motion->power);
	const lanes reed = wave_limit_richness(lanes_min(reed_share * beat, lanes_max(beat, lanes_of(0.9F))),
	                                       chanter_hz);
	const lanes hum = wave_limit_richness(beat, 2 * drone_pitch * tenor_hz);
	const lanes hum_level =
		drone_share * param[DRONES] * (0.4F + 0.04F * motion->speed) * wave_level(hum);
	struct ramp chanter_step =
		ramp_to(&pipes->chanter_step, wave_step(chanter_hz, frame_s), now.was_quiet);
	struct ramp chanter_richness = ramp_to(&pipes->chanter.richness, reed, now.was_quiet);
	struct ramp chanter_level = ramp_to(&pipes->chanter.level, wave_level(reed), now.was_quiet);
	struct ramp drone_richness = ramp_to(&pipes->drone.richness, hum, now.was_quiet);
	struct ramp drone_level = ramp_to(&pipes->drone.level, hum_level, now.was_quiet);

	for (int i = 0; i < BLOCK_FRAMES; i++) {
		/* Still until blown, so that every lone event starts alike. */
		const lanes_int is_blown = now.breath[i] > 0;
		const lanes drone_step = lanes_where(is_blown, tenor_step);
		const lanes richness = ramp_next(&drone_richness);
		const lanes drones =
			wave_hollow(wave_advance(&pipes->drone.phase, 0.5F * drone_step), richness) +
			wave_hollow(wave_advance(&pipes->tenor_phase, drone_step), richness);
		const lanes phase =
			wave_advance(&pipes->chanter.phase, lanes_where(is_blown, ramp_next(&chanter_step)));
		const lanes chanter =
			wave_full(phase, ramp_next(&chanter_richness)) * ramp_next(&chanter_level);

		pipes->bag = lanes_mix(now.breath[i], pipes->bag, bag_lag);
		out[i] = LEVEL * (chanter * now.breath[i] + drones * ramp_next(&drone_level) * pipes->bag) +
		         GRACE_LEVEL * resonator_next(&pipes->grace, &grace, now.accent[i]);
	}
	note_blend(&pipes->note, motion, &now, frame_s, LEVEL, out);
}

/* [process] */
static lanes bagpipes_lone_hz(const struct effect_block *block)
{
	return block->param[PITCH] * block->pitch;
}

const struct effect_kind effect_bagpipes = {
	.name = "bagpipes",
	.description = "a reed that climbs a scale over two drones",
	.params = params,
	.n_params = N_PARAMS,
	.state_size = sizeof(struct bagpipes),
	.render = bagpipes_render,
	.tone = { bagpipes_lone_hz, DEGREES_A_DOUBLING * 12 / 7, .steady_speed = 3.5F, .has_drones = true },
};
