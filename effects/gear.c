/* A pair of gears in a housing. Each event nudges the shaft: a tooth takes up its slack with a tick, and the
 * teeth whirr as they mesh and slide. The wheel and its pinion are a little off centre, so the whirr swells
 * once in each turn of either. Faster, the ticks merge into a whine; more load presses the teeth together,
 * which brightens it; and an outlier is the clank of a tooth that jumps. */
#include "dsp/modes.h"
#include "dsp/note.h"
#include "dsp/ramp.h"
#include "dsp/wave.h"

enum { PITCH, DECAY, BRIGHTNESS, TEETH, WEAR, N_PARAMS };

static const struct effect_param params[N_PARAMS] = {
	[PITCH] = { "pitch", "Hz", "the whirr of a lone event", 50, 400, 130.81F, true },
	[DECAY] = { "decay", "s", "how long the shaft coasts", 0.01F, 0.2F, 0.04F, true },
	[BRIGHTNESS] = { "brightness", "", "how hard the teeth meet", 0, 1, 0.8F, false },
	[TEETH] = { "teeth", "", "how many teeth pass in a turn", 12, 96, 40, true },
	[WEAR] = { "wear", "", "how much the gears wobble and scrape", 0, 1, 0.4F, false },
};

enum { N_MODES = 3 };

/* A steel disc, over the whirr of a lone event. They are the wheel's own, so speed does not move them. */
static const struct mode modes[N_MODES] = {
	{ 6, 1, 1, 0.5F },
	{ 10.4F, 0.7F, 0.15F, 0.8F },
	{ 22.9F, 0.5F, 0.01F, 1 },
};

#define WHIRR_LEVEL 0.115F
#define SEMITONES 1.7F
#define TICK_LEVEL 0.2F
#define TICK_S 0.004F
/* The pinion's turns in one of the wheel's. No tooth meets the same one twice running. */
#define PINION_TURNS (41.0F / 17)
/* At full wear: as a share of the level, and of the frequency. */
#define DEEPEST_SWELL 0.45F
#define WIDEST_SWAY 0.012F
#define SCRAPE_LEVEL 0.5F
#define SCRAPE_Q 4.0F
/* The filters are retuned once a block, which zips if a fader is thrown. */
#define TUNING_GLIDE_S 0.03F
#define CLANK_RATIO 16.0F
#define CLANK_LEVEL 0.2F
#define CLANK_S 0.04F

struct gear {
	struct motion motion;
	struct note note;
	struct aim aim;
	lanes hz, rebound, mesh, wheel, pinion, richness, level, sway;
	struct resonator disc[N_MODES], clank;
	struct filter scrape, housing;
};

/* Turns the shafts for a block, and returns how far they press the teeth together, from -1 to 1. */
static lanes gear_turn(struct gear *gear, lanes wheel_hz, float frame_s, lanes_int was_quiet)
{
	const lanes step = lanes_where(~was_quiet, wave_step(wheel_hz, BLOCK_FRAMES * frame_s));
	const lanes pinion_step = lanes_min(PINION_TURNS * step, lanes_of(0.9F));

	return 0.65F * lanes_sine(wave_advance(&gear->wheel, step)) +
	       0.35F * lanes_sine(wave_advance(&gear->pinion, pinion_step));
}

/* Fills out with the ring of the wheel: its ticks and its clank. */
static void gear_tick(struct gear *gear, lanes key_hz, lanes load, const struct motion_block *now,
                      float frame_s, lanes *restrict out)
{
	const struct motion *motion = &gear->motion;
	const lanes tick = TICK_LEVEL * (1 - 0.5F * motion->crowd) * (1 - 0.6F * motion->fusion);
	const lanes rebound_kept = lanes_decay(lanes_of(0.5F * TICK_S), frame_s);
	const struct filter_tuning housing = filter_tune(4 * key_hz, lanes_of(0.7F), frame_s);
	const struct resonator_tuning clank =
		resonator_tune(lanes_min(CLANK_RATIO * key_hz, lanes_of(6000)), lanes_of(CLANK_S), frame_s);
	struct resonator_tuning disc[N_MODES];
	lanes blow[N_MODES];

	for (int n = 0; n < N_MODES; n++) {
		const lanes hz = modes[n].ratio * key_hz;

		disc[n] = resonator_tune(hz, lanes_of(modes[n].life * TICK_S), frame_s);
		blow[n] = tick * mode_level(&modes[n], hz, load) * aim_share(&gear->aim, n, 0.4F);
	}
	aim_advance(&gear->aim, now);

	for (int i = 0; i < BLOCK_FRAMES; i++) {
		const lanes force = hammer_next(&gear->rebound, rebound_kept, now->strike[i]);
		lanes ticks = { 0 };

#pragma GCC unroll 4
		for (int n = 0; n < N_MODES; n++)
			ticks += resonator_next(&gear->disc[n], &disc[n], blow[n] * force);
		out[i] = filter_next(&gear->housing, &housing, ticks).high +
		         CLANK_LEVEL * resonator_next(&gear->clank, &clank, now->accent[i]);
	}
}

/* [process] */
static void gear_render(void *state, const struct effect_block *block, lanes_bits *noise, lanes *restrict out)
{
	struct gear *gear = state;
	const struct motion *motion = &gear->motion;
	const float *param = block->param;
	const float frame_s = block->frame_s;
	struct motion_block now;

	motion_advance(&gear->motion, block, param[DECAY], &now);

	const lanes key_hz =
		ramp_glide(&gear->hz, param[PITCH] * block->pitch, TUNING_GLIDE_S, frame_s, now.was_quiet);
	const lanes mesh_hz = motion_tone_hz(&gear->motion, block, &now, key_hz, SEMITONES);
	/* A steady whine that wobbled would be heard as two that beat. */
	const lanes freedom = block->is_tuned ? 1 - motion->crowd : lanes_of(1);
	const lanes load = param[BRIGHTNESS] * (0.15F + 0.85F * motion->power);
	const lanes wobble =
		freedom * param[WEAR] * gear_turn(gear, mesh_hz / param[TEETH], frame_s, now.was_quiet);
	const lanes step = wave_step(mesh_hz, frame_s);
	const lanes rich = wave_limit_richness(0.1F + 0.8F * load, mesh_hz);
	const lanes scrape_hz = lanes_min(mesh_hz * lanes_sweep(2, 9, load), lanes_of(5000));
	const struct filter_tuning scrape = filter_tune(scrape_hz, lanes_of(SCRAPE_Q), frame_s);
	const lanes scrape_level =
		SCRAPE_LEVEL * param[WEAR] * wave_noise_level(scrape_hz / SCRAPE_Q, frame_s);
	const lanes whirr = WHIRR_LEVEL * (0.6F + 0.4F * motion->crowd) * (1 + DEEPEST_SWELL * wobble);
	struct ramp richness = ramp_to(&gear->richness, rich, now.was_quiet);
	struct ramp level = ramp_to(&gear->level, whirr * wave_level(rich), now.was_quiet);
	struct ramp sway = ramp_to(&gear->sway, 1 + WIDEST_SWAY * wobble, now.was_quiet);

	gear_tick(gear, key_hz, load, &now, frame_s, out);
	for (int i = 0; i < BLOCK_FRAMES; i++) {
		/* Still until nudged, so that every lone event starts alike. */
		const lanes mesh =
			wave_advance(&gear->mesh, lanes_where(now.breath[i] > 0, step * ramp_next(&sway)));
		/* Teeth slide as they come in and go out, and only roll at the pitch point between. */
		const lanes sliding = wave_noise(noise) * scrape_level * lanes_abs(mesh);
		const lanes teeth = wave_full(mesh, ramp_next(&richness)) +
		                    filter_next(&gear->scrape, &scrape, sliding).band;

		out[i] += teeth * ramp_next(&level) * now.breath[i];
	}
	note_blend(&gear->note, motion, &now, frame_s, WHIRR_LEVEL, out);
}

/* [process] */
static lanes gear_lone_hz(const struct effect_block *block)
{
	return block->param[PITCH] * block->pitch;
}

const struct effect_kind effect_gear = {
	.name = "gear",
	.description = "teeth that tick, then whirr, then whine",
	.params = params,
	.n_params = N_PARAMS,
	.state_size = sizeof(struct gear),
	.render = gear_render,
	.tone = { gear_lone_hz, SEMITONES, .steady_speed = 4.5F },
};
