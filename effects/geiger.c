/* A Geiger counter. Each event discharges the tube into a small loudspeaker, whose cone rings: a harder
 * event is a sharper click. Clicks too fast to count give way to the counter's scaler, which drives the same
 * cone at a pitch that follows the rate. */
#include "dsp/filter.h"
#include "dsp/motion.h"
#include "dsp/ramp.h"
#include "dsp/wave.h"

enum { PITCH, DECAY, BRIGHTNESS, RING, N_PARAMS };

static const struct effect_param params[N_PARAMS] = {
	[PITCH] = { "pitch", "Hz", "the buzz of 4,000 events a second", 150, 1200, 440, true },
	[DECAY] = { "decay", "s", "how long a click lasts", 0.0001F, 0.002F, 0.0004F, true },
	[BRIGHTNESS] = { "brightness", "Hz", "the cone's note at quality 0.5", 800, 4000, 1900, true },
	[RING] = { "ring", "s", "how long the cone rings", 0.00005F, 0.002F, 0.0003F, true },
};

#define CLICK_LEVEL 0.36F
#define BUZZ_LEVEL 0.13F
#define PING_LEVEL 0.2F
#define PING_S 0.025F
/* Any sharper, and the cone howls when a harmonic of the buzz meets it. */
#define SHARPEST_CONE_Q 10.0F
/* The cone is retuned once a block, which zips if its fader is thrown. */
#define CONE_GLIDE_S 0.05F
/* The scaler is at its named pitch at this speed, and climbs this many semitones for each doubling. */
#define BUZZ_SPEED 12.0F
#define BUZZ_SEMITONES 4.0F

struct geiger {
	struct motion motion;
	lanes charge, scaler, bright_hz, click_level, buzz_level;
	struct filter cone, baffle;
	struct resonator ping;
};

/* [process] */
static void geiger_render(void *state, const struct effect_block *block, lanes_bits *noise,
                          lanes *restrict out)
{
	struct geiger *geiger = state;
	const struct motion *motion = &geiger->motion;
	const float *param = block->param;
	const float frame_s = block->frame_s;
	struct motion_block now;

	(void)noise;
	motion_advance(&geiger->motion, block, param[DECAY], &now);

	const lanes bright_hz = ramp_glide(&geiger->bright_hz, param[BRIGHTNESS] * block->pitch, CONE_GLIDE_S,
	                                   frame_s, now.was_quiet);
	const lanes cone_hz = bright_hz * lanes_sweep(0.4F, 2.5F, motion->power);
	const lanes cone_q = lanes_min(0.6F + 3 * param[RING] * cone_hz, lanes_of(SHARPEST_CONE_Q));
	const struct filter_tuning cone = filter_tune(cone_hz, cone_q, frame_s);
	/* The bass thins as the rate climbs. It stays under the fundamental of an even stream. */
	const lanes baffle_hz = motion_hz(motion, 70 * lanes_sqrt(block->pitch), 2.3F);
	const struct filter_tuning baffle = filter_tune(baffle_hz, lanes_of(0.8F), frame_s);
	const struct resonator_tuning ping = resonator_tune(1.5F * bright_hz, lanes_of(PING_S), frame_s);
	const lanes buzz_hz =
		block->is_tuned ? motion_glide(&geiger->motion, block, &now, MOTION_TONE_GLIDE_S)
				: param[PITCH] * block->pitch *
					  lanes_exp2((motion->speed - BUZZ_SPEED) * (BUZZ_SEMITONES / 12));
	const lanes step = wave_step(buzz_hz, frame_s);
	const lanes per_step = 1 / step;
	const lanes kept = lanes_decay(lanes_of(param[DECAY]), frame_s);
	const lanes thinned = CLICK_LEVEL * (1 - 0.25F * motion->crowd) * (1 - 0.8F * motion->fusion);
	struct ramp click = ramp_to(&geiger->click_level, thinned, now.was_quiet);
	struct ramp buzz = ramp_to(&geiger->buzz_level, BUZZ_LEVEL * motion->fusion, now.was_quiet);

	for (int i = 0; i < BLOCK_FRAMES; i++) {
		/* The tube's dead time: an event can only top the charge up. */
		geiger->charge = lanes_max(geiger->charge * kept, now.strike[i]);

		const lanes scaler = wave_saw(wave_advance(&geiger->scaler, step), per_step) * now.breath[i];
		const lanes current = geiger->charge * ramp_next(&click) - scaler * ramp_next(&buzz);
		const lanes sound = filter_next(&geiger->cone, &cone, current).low;

		out[i] = filter_next(&geiger->baffle, &baffle, sound).high +
		         PING_LEVEL * resonator_next(&geiger->ping, &ping, now.accent[i]);
	}
}

/* [process] */
static lanes geiger_lone_hz(const struct effect_block *block)
{
	return block->param[PITCH] * block->pitch * exp2f(-BUZZ_SPEED * BUZZ_SEMITONES / 12);
}

const struct effect_kind effect_geiger = {
	.name = "geiger",
	.description = "dry clicks that crackle, then buzz",
	.params = params,
	.n_params = N_PARAMS,
	.state_size = sizeof(struct geiger),
	.render = geiger_render,
	.tone = { geiger_lone_hz, BUZZ_SEMITONES, .steady_speed = 9.7F },
};
