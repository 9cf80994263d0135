/* Rain on a puddle. Each event is a drop: a tap and a little spray, sharper the harder it lands, and then a
 * trapped bubble, which rings and rises in pitch as it nears the surface. Faster rain has smaller bubbles.
 * In a downpour the nearest drops are still heard singly over a faint wash, so it patters and does not hiss.
 * An outlier is one fat, low drip. */
#include "dsp/note.h"
#include "dsp/ramp.h"
#include "dsp/wave.h"

enum { PITCH, DECAY, BRIGHTNESS, SPLASH, SCATTER, N_PARAMS };

static const struct effect_param params[N_PARAMS] = {
	[PITCH] = { "pitch", "Hz", "the bubble of a lone drop", 440, 1760, 1046.5F, true },
	[DECAY] = { "decay", "s", "how long a bubble rings", 0.005F, 0.04F, 0.016F, true },
	[BRIGHTNESS] = { "brightness", "Hz", "the splash at quality 0.5", 800, 3600, 2000, true },
	[SPLASH] = { "splash", "", "how loud the impacts are", 0, 1, 0.5F, false },
	[SCATTER] = { "scatter", "", "how much the bubbles differ", 0, 1, 0.55F, false },
};

enum { N_BUBBLES = 3 };

#define LEVEL 0.19F
#define SEMITONES 1.4F
#define WIDEST_SCATTER_OCTAVES 0.8F
/* A bubble's pitch rises by this share in each decay time, which turns a ping into a plink. */
#define RISE 0.06F
#define OLDEST_AGE 8.0F
/* Over a block, or near drops would line up with the blocks. */
#define SHORTEST_GAP_S 0.001F
#define TAP_S 0.00015F
#define TAP_LEVEL 0.9F
#define SPRAY_S 0.003F
#define SPRAY_LEVEL 0.2F
/* The far drops, beside a near one's spray. Any more, and a downpour is hiss. */
#define WASH 0.25F
#define SURFACE_Q 1.3F
#define SURFACE_GLIDE_S 0.05F
/* Rounds the start of each bubble, which would otherwise tick. */
#define WATER_HZ 6000.0F
/* A tuned mix puts rain above its tones, where the smallest bubbles need more room. */
#define TUNED_WATER_HZ 8500.0F
#define DRIP_RATIO 0.375F
/* A lesser accent only stirs the last drip. */
#define DRIP_FROM 0.1F
#define DRIP_S 0.035F
#define DRIP_LEVEL 0.24F

struct bubble {
	struct resonator air;
	struct resonator_tuning tuning;
	lanes hz, age; /* at birth, and in decay times since */
};

/* A bubble's tuning through one block. Were it to step, the rise would buzz. */
struct chirp {
	struct ramp cosine, sine;
};

struct rain {
	struct motion motion;
	struct note note;
	struct bubble bubbles[N_BUBBLES], drip;
	/* The next near drop. The dice roll once for each, so that they fall alike at any sample rate. */
	lanes_bits dice;
	lanes_int turn;
	lanes wait_s, gap, faintness, octaves;
	lanes tap, spray, bright_hz, splash_level;
	struct filter surface, air, water;
};

static inline struct chirp bubble_rise(struct bubble *bubble, lanes decay_s, float frame_s)
{
	const lanes_int is_unused = (bubble->tuning.sine == 0);

	bubble->age = lanes_min(bubble->age + BLOCK_FRAMES * frame_s / decay_s, lanes_of(OLDEST_AGE));

	const lanes hz = bubble->hz * (1 + RISE * (bubble->age - 0.5F));
	const struct resonator_tuning goal = resonator_tune(hz, decay_s, frame_s);

	return (struct chirp){ ramp_to(&bubble->tuning.cosine, goal.cosine, is_unused),
		               ramp_to(&bubble->tuning.sine, goal.sine, is_unused) };
}

static inline lanes bubble_next(struct bubble *bubble, struct chirp *chirp, lanes blow)
{
	const struct resonator_tuning tuning = { ramp_next(&chirp->cosine), ramp_next(&chirp->sine) };

	return resonator_next(&bubble->air, &tuning, blow);
}

/* Fills near with the strikes that trap a bubble: fewer than one in each decay time, and unevenly, or a
 * downpour would buzz. Returns the lanes that have one. */
static lanes_int rain_pick_near(struct rain *rain, const struct motion_block *now, lanes decay_s,
                                float frame_s, lanes *restrict near)
{
	/* A downpour's are closer and more alike, so that one loud last drop cannot fill a stall. */
	const lanes fusion = rain->motion.fusion;
	const lanes gap_s = SHORTEST_GAP_S + decay_s * (0.3F + (2 - 1.2F * fusion) * rain->gap);
	const lanes weight = (1 - 0.2F * fusion) *
	                     (1 - rain->faintness * (0.2F + 0.45F * rain->motion.crowd - 0.2F * fusion));
	lanes_int any = { 0 };

	for (int i = 0; i < BLOCK_FRAMES; i++) {
		const lanes_int is_near = (now->strike[i] > 0) & (rain->wait_s <= 0) & ~any;

		near[i] = lanes_where(is_near, now->strike[i] * weight);
		rain->wait_s = lanes_select(is_near, gap_s, rain->wait_s - frame_s);
		any |= is_near;
	}
	return any;
}

static void rain_roll_next(struct rain *rain, lanes_int fell, lanes_bits seed)
{
	lanes_bits dice = rain->dice | (seed & (lanes_bits)(rain->dice == 0));
	const lanes up = lanes_random(&dice);
	const lanes down = lanes_random(&dice);

	rain->octaves = lanes_select(fell, up - down, rain->octaves);
	rain->gap = lanes_select(fell, lanes_random(&dice), rain->gap);
	rain->faintness = lanes_select(fell, lanes_random(&dice), rain->faintness);
	rain->dice ^= (rain->dice ^ dice) & (lanes_bits)fell;
	rain->turn += fell & 1;
	rain->turn &= rain->turn < N_BUBBLES;
}

/* Fills out with the bubbles, and near as rain_pick_near() does. */
static void rain_ring(struct rain *rain, const struct effect_block *block, const struct motion_block *now,
                      lanes_bits seed, lanes *restrict near, lanes *restrict out)
{
	const float *param = block->param;
	const float frame_s = block->frame_s;
	const lanes smallness = motion_hz(&rain->motion, lanes_of(1), SEMITONES);

	/* Churned water damps them, which keeps a stall sharp. */
	const lanes decay_s = param[DECAY] * (1 - 0.4F * rain->motion.fusion) / smallness;
	const lanes_int fell = rain_pick_near(rain, now, decay_s, frame_s, near);
	/* Slow drips stay close to the key. */
	const lanes spread = WIDEST_SCATTER_OCTAVES * param[SCATTER] * (0.3F + 0.7F * rain->motion.crowd);
	const lanes hz = param[PITCH] * block->pitch * smallness * lanes_exp2(rain->octaves * spread);
	struct chirp chirps[N_BUBBLES];
	lanes levels[N_BUBBLES];

	for (int n = 0; n < N_BUBBLES; n++) {
		struct bubble *bubble = &rain->bubbles[n];
		const lanes_int is_new = fell & (rain->turn == n);

		bubble->hz = lanes_select(is_new, hz, bubble->hz);
		bubble->age = lanes_where(~is_new, bubble->age);
		chirps[n] = bubble_rise(bubble, decay_s, frame_s);
		levels[n] = lanes_where(is_new, lanes_of(LEVEL));
	}
	for (int i = 0; i < BLOCK_FRAMES; i++) {
		lanes sum = { 0 };

#pragma GCC unroll 3
		for (int n = 0; n < N_BUBBLES; n++)
			sum += bubble_next(&rain->bubbles[n], &chirps[n], levels[n] * near[i]);
		out[i] = sum;
	}
	rain_roll_next(rain, fell, seed);
}

static void rain_add_drip(struct bubble *drip, const struct motion_block *now, lanes hz, float frame_s,
                          lanes *restrict out)
{
	drip->hz = hz;

	struct chirp chirp = bubble_rise(drip, lanes_of(DRIP_S), frame_s);

	for (int i = 0; i < BLOCK_FRAMES; i++) {
		drip->age = lanes_where(now->accent[i] < DRIP_FROM, drip->age);
		out[i] += bubble_next(drip, &chirp, DRIP_LEVEL * now->accent[i]);
	}
}

/* [process] */
static void rain_render(void *state, const struct effect_block *block, lanes_bits *noise, lanes *restrict out)
{
	struct rain *rain = state;
	const struct motion *motion = &rain->motion;
	const float *param = block->param;
	const float frame_s = block->frame_s;
	struct motion_block now;
	lanes near[BLOCK_FRAMES];

	motion_advance(&rain->motion, block, param[DECAY], &now);
	rain_ring(rain, block, &now, *noise, near, out);
	rain_add_drip(&rain->drip, &now, DRIP_RATIO * param[PITCH] * block->pitch, frame_s, out);

	const lanes bright_hz = ramp_glide(&rain->bright_hz, param[BRIGHTNESS] * lanes_sqrt(block->pitch),
	                                   SURFACE_GLIDE_S, frame_s, now.was_quiet);
	const lanes splash_hz = lanes_min(bright_hz * lanes_sweep(0.4F, 2.5F, motion->power), lanes_of(9000));
	const struct filter_tuning surface = filter_tune(splash_hz, lanes_of(SURFACE_Q), frame_s);
	const struct filter_tuning air = filter_tune(1.4F * splash_hz, lanes_of(0.7F), frame_s);
	const struct filter_tuning water =
		filter_tune(lanes_of(block->is_tuned ? TUNED_WATER_HZ : WATER_HZ), lanes_of(0.7F), frame_s);
	const lanes spray_level = SPRAY_LEVEL * wave_noise_level(splash_hz / SURFACE_Q, frame_s);
	const lanes tap_kept = lanes_decay(lanes_of(TAP_S), frame_s);
	const lanes spray_kept = lanes_decay(lanes_of(SPRAY_S), frame_s);
	const lanes far = (1 - 0.5F * motion->crowd) * (1 - motion->fusion);
	const lanes wash = WASH * motion->crowd;
	struct ramp splash = ramp_to(&rain->splash_level, lanes_of(param[SPLASH]), now.was_quiet);

	for (int i = 0; i < BLOCK_FRAMES; i++) {
		rain->tap = lanes_max(rain->tap * tap_kept, lanes_max(near[i], far * now.strike[i]));
		rain->spray = lanes_max(rain->spray * spray_kept, near[i]);

		const lanes spray = wave_noise(noise) * lanes_max(rain->spray, wash * now.breath[i]);
		const lanes impact = (TAP_LEVEL * rain->tap + spray_level * spray) * ramp_next(&splash);
		const lanes splashed = filter_next(&rain->surface, &surface, impact).band;

		out[i] = filter_next(&rain->water, &water, out[i]).low +
		         filter_next(&rain->air, &air, splashed).low;
	}
	note_blend(&rain->note, motion, &now, frame_s, LEVEL, out);
}

const struct effect_kind effect_rain = {
	.name = "rain",
	.description = "drips that patter, then pour",
	.params = params,
	.n_params = N_PARAMS,
	.state_size = sizeof(struct rain),
	.render = rain_render,
};
