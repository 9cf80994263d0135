/* Wind in wires. Each event is a puff of turbulent air, whose rush has finer eddies the harder it blows. Two
 * wires shed vortices at a frequency in proportion to the air's speed, so their aeolian tones climb with the
 * rate. Slow gusts bend it all, and never repeat. An outlier makes a thin wire whistle. */
#include "dsp/note.h"
#include "dsp/ramp.h"
#include "dsp/wave.h"

enum { PITCH, DECAY, BRIGHTNESS, HOWL, GUSTS, N_PARAMS };

static const struct effect_param params[N_PARAMS] = {
	[PITCH] = { "pitch", "Hz", "the wire's tone in a lone puff", 65, 330, 130.81F, true },
	[DECAY] = { "decay", "s", "how long a puff lasts", 0.03F, 0.22F, 0.13F, true },
	[BRIGHTNESS] = { "brightness", "Hz", "the top of the rush at quality 0.5", 300, 2000, 900, true },
	[HOWL] = { "howl", "", "how loud the wires are against the rush", 0, 1, 0.5F, false },
	[GUSTS] = { "gusts", "", "how unsteady the wind is", 0, 1, 0.55F, false },
};

enum { N_WIRES = 2 };

/* The second wire is two thirds as thick, and so a fifth higher. Not every key has that fifth. */
static const struct {
	float ratio, tuned_ratio, level;
} wires[N_WIRES] = { { 1, 1, 1 }, { 1.5F, 2, 0.45F } };

#define LEVEL 0.14F
#define SEMITONES 2.2F
/* The air has its own clock, so that it is the same air at any sample rate. */
#define EDDIES_A_SECOND 15013.0F
/* What to multiply an eddy by, for a power of 1 in each hertz. */
#define EDDY_LEVEL 300.0F
/* Lower, and the tone is lost in the rush; higher, and it is a flute. */
#define WIRE_Q 28.0F
#define WIRE_LEVEL 0.24F
#define RUSH_LEVEL 0.1F
#define RUSH_GLIDE_S 0.05F
/* A lone puff swells for this long, or it would be a thud. */
#define SWELL_S 0.016F
#define GUST_HZ 0.45F
/* What the strongest gust does. Keep the first under a doubling of the rate, and the last from pumping. */
#define GUST_TONE_OCTAVES 0.17F
#define GUST_RUSH_OCTAVES 0.5F
#define GUST_SWELL 0.3F
#define WHISTLE_RATIO 12.0F
#define WHISTLE_LEVEL 0.2F
#define WHISTLE_S 0.07F
#define WHISTLE_ATTACK_S 0.003F
#define WHISTLE_BEND 0.2F

struct wire {
	struct resonator wake;
	lanes level;
};

struct wind {
	struct motion motion;
	struct note note;
	lanes_bits dice;
	lanes clock, eddy, swell, bright_hz, rush_level;
	struct filter gust, rush, rumble;
	struct wire wires[N_WIRES];
	lanes squall, whistle_level, whistle_phase;
};

/* Fills eddies with noise, and returns the gust: their slowest part, from -1 to 1. */
static lanes wind_stir(struct wind *wind, lanes_bits *noise, float frame_s, lanes *restrict eddies)
{
	const struct filter_tuning slow =
		filter_tune(lanes_of(GUST_HZ), lanes_of(0.7F), BLOCK_FRAMES * frame_s);
	const float step = EDDIES_A_SECOND * frame_s;
	lanes sum = { 0 };

	(void)lanes_random(noise);
	wind->dice |= *noise & (lanes_bits)(wind->dice == 0);
	for (int i = 0; i < BLOCK_FRAMES; i++) {
		const lanes_int is_due = wind->clock <= 0;
		lanes_bits dice = wind->dice;

		wind->eddy = lanes_select(is_due, EDDY_LEVEL * wave_noise(&dice), wind->eddy);
		wind->dice ^= (wind->dice ^ dice) & (lanes_bits)is_due;
		wind->clock = (wind->clock - step) + lanes_where(is_due, lanes_of(1));
		eddies[i] = wind->eddy;
		sum += wind->eddy;
	}
	const lanes gust = filter_next(&wind->gust, &slow, sum * (1.0F / BLOCK_FRAMES)).low;

	return gust / lanes_sqrt(GUST_HZ + gust * gust);
}

/* Vortices lock in step along a wire, so its tone is steadier than filtered noise would be. */
static struct ramp wire_lock(struct wire *wire, lanes level, lanes_int was_quiet)
{
	const lanes power = wire->wake.real * wire->wake.real + wire->wake.imaginary * wire->wake.imaginary;

	return ramp_to(&wire->level, level / lanes_sqrt(0.6F + power), was_quiet);
}

static void wind_add_whistle(struct wind *wind, const struct motion_block *now, lanes hz, float frame_s,
                             lanes *restrict out)
{
	const lanes step = wave_step(lanes_min(hz, lanes_of(5000)), frame_s);
	const lanes kept = lanes_decay(lanes_of(WHISTLE_S), frame_s);
	const lanes lag = lanes_decay(lanes_of(WHISTLE_ATTACK_S), frame_s);

	for (int i = 0; i < BLOCK_FRAMES; i++) {
		wind->squall = lanes_max(wind->squall * kept, now->accent[i]);
		wind->whistle_level = lanes_mix(wind->squall, wind->whistle_level, lag);

		const lanes bent = step * (1 + WHISTLE_BEND * wind->whistle_level);

		out[i] += WHISTLE_LEVEL * wind->whistle_level *
		          lanes_sine(wave_advance(&wind->whistle_phase, bent));
	}
}

/* [process] */
static void wind_render(void *state, const struct effect_block *block, lanes_bits *noise, lanes *restrict out)
{
	struct wind *wind = state;
	const struct motion *motion = &wind->motion;
	const float *param = block->param;
	const float frame_s = block->frame_s;
	struct motion_block now;
	lanes eddies[BLOCK_FRAMES];

	motion_advance(&wind->motion, block, param[DECAY], &now);

	const lanes gust = param[GUSTS] * wind_stir(wind, noise, frame_s, eddies);
	const lanes strength = 1 + GUST_SWELL * gust;
	const lanes key_hz = param[PITCH] * block->pitch;
	const lanes wire_hz =
		lanes_min(motion_tone_hz(&wind->motion, block, &now, key_hz, SEMITONES), lanes_of(4000));
	const lanes tone_hz = block->is_tuned ? wire_hz : wire_hz * lanes_exp2(GUST_TONE_OCTAVES * gust);
	const lanes bright_hz = ramp_glide(&wind->bright_hz, param[BRIGHTNESS] * lanes_sqrt(block->pitch),
	                                   RUSH_GLIDE_S, frame_s, now.was_quiet);
	const lanes rush_hz =
		bright_hz * lanes_sweep(0.36F, 2.8F, motion->power) * lanes_exp2(GUST_RUSH_OCTAVES * gust);
	const struct filter_tuning rush = filter_tune(rush_hz, lanes_of(1), frame_s);
	const struct filter_tuning rumble = filter_tune(0.5F * tone_hz, lanes_of(0.7F), frame_s);
	const lanes rush_gain = RUSH_LEVEL * (1 - 0.8F * param[HOWL]) * strength / lanes_sqrt(1.6F * rush_hz);
	const lanes wake_s = WIRE_Q / (0.5F * DSP_TAU * tone_hz);
	const lanes shed = frame_s * lanes_sqrt(8 / wake_s);
	const lanes lag = lanes_decay(SWELL_S * (1.01F - lanes_rise(motion->speed, 2, 7)), frame_s);
	struct ramp rush_level = ramp_to(&wind->rush_level, rush_gain, now.was_quiet);
	struct resonator_tuning tunings[N_WIRES];
	struct ramp levels[N_WIRES];

	for (int n = 0; n < N_WIRES; n++) {
		const lanes level = WIRE_LEVEL * wires[n].level * param[HOWL] * strength;
		const float ratio = block->is_tuned ? wires[n].tuned_ratio : wires[n].ratio;

		tunings[n] = resonator_tune(ratio * tone_hz, wake_s, frame_s);
		levels[n] = wire_lock(&wind->wires[n], level, now.was_quiet);
	}
	for (int i = 0; i < BLOCK_FRAMES; i++) {
		const lanes dull = filter_next(&wind->rush, &rush, eddies[i]).low;
		lanes air = filter_next(&wind->rumble, &rumble, dull).high * ramp_next(&rush_level);

#pragma GCC unroll 2
		for (int n = 0; n < N_WIRES; n++)
			air += resonator_next(&wind->wires[n].wake, &tunings[n], shed * eddies[i]) *
			       ramp_next(&levels[n]);
		wind->swell = lanes_mix(now.breath[i], wind->swell, lag);
		out[i] = air * wind->swell;
	}
	wind_add_whistle(wind, &now, WHISTLE_RATIO * key_hz, frame_s, out);
	note_blend(&wind->note, motion, &now, frame_s, LEVEL, out);
}

/* [process] */
static lanes wind_lone_hz(const struct effect_block *block)
{
	return block->param[PITCH] * block->pitch;
}

const struct effect_kind effect_wind = {
	.name = "wind",
	.description = "soft puffs that join in a gusting howl",
	.params = params,
	.n_params = N_PARAMS,
	.state_size = sizeof(struct wind),
	.render = wind_render,
	.tone = { wind_lone_hz, SEMITONES, .steady_speed = 4.5F },
};
