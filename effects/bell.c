/* A carillon. Each event swings a clapper against a bell, whose partials die at their own speeds: the clang
 * goes first and the hum last. No bell is quite round, so each partial warbles. A harder blow brings out the
 * clang, a faster peal moves to smaller bells a semitone at a time, and an outlier rings a small high one. */
#include "dsp/modes.h"
#include "dsp/note.h"
#include "dsp/wave.h"

enum { PITCH, DECAY, BRIGHTNESS, WARBLE, TIERCE, N_PARAMS };

static const struct effect_param params[N_PARAMS] = {
	[PITCH] = { "pitch", "Hz", "the note of a lone event", 220, 1320, 523.25F, true },
	[DECAY] = { "decay", "s", "how long the hum lasts", 0.05F, 1.5F, 0.7F, true },
	[BRIGHTNESS] = { "brightness", "", "how hard the clapper is", 0, 1, 0.85F, false },
	[WARBLE] = { "warble", "", "how deeply the partials beat", 0, 1, 0.3F, false },
	[TIERCE] = { "tierce", "", "from a minor bell to a major one", 0, 1, 0, false },
};

enum { TIERCE_PARTIAL = 2, N_PARTIALS = 7 };

/* Founders tune the first four, and the rest fall where they may. */
static const struct mode partials[N_PARTIALS] = {
	{ 0.5F, 1, 0.55F, 0.25F },     /* hum */
	{ 1, 0.6F, 1, 0.5F },          /* prime */
	{ 1.2F, 0.5F, 0.4F, 0.55F },   /* tierce */
	{ 2, 0.4F, 0.2F, 1 },          /* nominal */
	{ 2.99F, 0.22F, 0.02F, 0.8F }, /* superquint */
	{ 4.14F, 0.14F, 0, 0.75F },    /* octave nominal */
	{ 5.41F, 0.08F, 0, 0.55F },
};

/* They share no beat, so the whole does not throb. */
static const float warble_hz[N_PARTIALS] = { 0.7F, 1.9F, 1.13F, 2.71F, 3.7F, 4.9F, 6.1F };

#define LEVEL 0.14F
#define SEMITONES 1.3F
/* The player moves once the rate is this many semitones from the bell in hand, so as not to dither. */
#define SLACK_SEMITONES 0.75F
#define MAJOR_TIERCE 1.25F
#define CONTACT_S 0.002F
#define RING_GAPS 5.0F
#define SHORTEST_RING_S 0.04F
/* Friction stops even the longest ring in this long, so that the engine never has to cut it. */
#define LONGEST_RING_S (EFFECT_TAIL_MAX_S - 0.3F)
#define SMALL_BELL_RATIO 3.55F
#define SMALL_BELL_LEVEL 0.2F
#define SMALL_BELL_S 0.12F

struct partial {
	lanes phase, swing, struck_swing, warble_phase, level;
};

/* A partial for one block: a sine made by two integrators in a loop, far cheaper than lanes_sine(). */
struct ring {
	lanes sine, cosine, turn, level, change;
};

struct bell {
	struct motion motion;
	struct note note;
	struct aim aim;
	lanes semitone;
	struct partial partial[N_PARTIALS];
	struct resonator small_bell;
};

/* Chooses the bell, and returns its frequency over the lowest one's. */
static lanes bell_choose(struct bell *bell)
{
	const lanes wanted = bell->motion.speed * SEMITONES;
	const lanes_int moves = lanes_abs(wanted - bell->semitone) > SLACK_SEMITONES;

	bell->semitone = lanes_select(moves, lanes_truncate(wanted + 0.5F), bell->semitone);
	return lanes_exp2(bell->semitone * (1.0F / 12));
}

/* Returns a level from 1 - depth to 1. It waits for the first blow, so that every lone event starts alike. */
static lanes partial_warble(struct partial *partial, float hz, float depth, float frame_s)
{
	const lanes step = lanes_where(partial->swing > 0, wave_step(lanes_of(hz), BLOCK_FRAMES * frame_s));
	const lanes half = lanes_sine(0.5F * wave_advance(&partial->warble_phase, step));

	return 1 - depth * half * half;
}

/* Ages a partial by one block. The clapper can only top its swing up, so that a peal cannot pile up. */
static void partial_strike(struct partial *partial, lanes blow, lanes decay_s, float frame_s)
{
	const lanes kept = lanes_decay(decay_s, BLOCK_FRAMES * frame_s);
	const lanes lives = lanes_min(LONGEST_RING_S / decay_s, lanes_of(12));
	const lanes friction = (1 - kept) / (lanes_exp2(lives * (float)M_LOG2E) - 1);
	const lanes left = partial->swing * kept - partial->struck_swing * friction;

	partial->struck_swing = lanes_select(blow > left, blow, partial->struck_swing);
	partial->swing = lanes_max(left, blow);
}

/* For phases above -1. */
static lanes phase_wrap(lanes phase)
{
	return phase - 2 * lanes_truncate(0.5F * (phase + 1));
}

/* Each block starts anew from the phase, so that the loop's errors cannot grow. */
static struct ring partial_ring(struct partial *partial, lanes hz, lanes level, float frame_s)
{
	const lanes step = wave_step(hz, frame_s);
	const struct ring ring = {
		.sine = lanes_sine(partial->phase),
		.cosine = lanes_sine(phase_wrap(partial->phase + 0.5F * step + 0.5F)),
		.turn = 2 * lanes_sine(0.5F * step),
		.level = partial->level,
		.change = level - partial->level,
	};

	partial->phase = phase_wrap(partial->phase + (float)BLOCK_FRAMES * step);
	partial->level = level;
	return ring;
}

/* progress is how much of the block's change in level has been made. */
static lanes ring_next(struct ring *ring, lanes progress)
{
	ring->sine += ring->turn * ring->cosine;
	ring->cosine -= ring->turn * ring->sine;
	return ring->sine * (ring->level + ring->change * progress);
}

/* [process] */
static void bell_render(void *state, const struct effect_block *block, lanes_bits *noise, lanes *restrict out)
{
	struct bell *bell = state;
	const struct motion *motion = &bell->motion;
	const float *param = block->param;
	const float frame_s = block->frame_s;
	struct motion_block now;
	struct ring rings[N_PARTIALS];
	lanes force = { 0 };
	lanes n_early = { 0 };

	(void)noise;
	motion_advance(&bell->motion, block, CONTACT_S, &now);
	aim_advance(&bell->aim, &now);

	const lanes hz = block->is_tuned ? block->tone_hz : param[PITCH] * block->pitch * bell_choose(bell);
	const lanes ring_s = mode_decay_s(motion, param[DECAY], RING_GAPS, SHORTEST_RING_S);
	const lanes hardness = param[BRIGHTNESS] * (0.15F + 0.85F * motion->power);
	/* A lone bell must cut through everything, and an endless peal must be bearable. */
	const lanes loudness = LEVEL * (1 - 0.45F * motion->crowd);
	const struct resonator_tuning small_bell = resonator_tune(
		lanes_min(SMALL_BELL_RATIO * hz, lanes_of(6000)), lanes_of(SMALL_BELL_S), frame_s);

	for (int i = 0; i < BLOCK_FRAMES; i++) {
		force = lanes_max(force, now.breath[i]);
		n_early += lanes_where(force == 0, lanes_of(1));
	}
	for (int n = 0; n < N_PARTIALS; n++) {
		const struct mode *mode = &partials[n];
		struct partial *partial = &bell->partial[n];
		const float sharpened =
			n == TIERCE_PARTIAL ? param[TIERCE] * (MAJOR_TIERCE - mode->ratio) : 0;
		const lanes partial_hz = hz * (mode->ratio + sharpened);
		/* The hum stays, however high it is tuned. */
		const lanes struck = mode_level(mode, n > 0 ? partial_hz : lanes_of(0), hardness);
		const lanes share = lanes_mix(aim_share(&bell->aim, n, 0.25F), lanes_of(0.9F), motion->crowd);
		const lanes warble = partial_warble(partial, warble_hz[n], param[WARBLE], frame_s);

		partial_strike(partial, force * struck * share, mode->life * ring_s, frame_s);
		rings[n] = partial_ring(partial, partial_hz, loudness * warble * partial->swing, frame_s);
	}

	/* Levels move from the frame of a first blow, so that nothing sounds before it. */
	const lanes start = lanes_where(force > 0, n_early);
	const lanes per_frame = 1 / ((float)BLOCK_FRAMES - start);

	for (int i = 0; i < BLOCK_FRAMES; i++) {
		const lanes progress = lanes_max(((float)(i + 1) - start) * per_frame, lanes_of(0));
		lanes sound =
			SMALL_BELL_LEVEL * resonator_next(&bell->small_bell, &small_bell, now.accent[i]);

#pragma GCC unroll 8
		for (int n = 0; n < N_PARTIALS; n++)
			sound += ring_next(&rings[n], progress);
		out[i] = sound;
	}
	note_blend(&bell->note, motion, &now, frame_s, LEVEL, out);
}

/* [process] */
static lanes bell_lone_hz(const struct effect_block *block)
{
	return block->param[PITCH] * block->pitch;
}

const struct effect_kind effect_bell = {
	.name = "bell",
	.description = "strokes of a bell that peal, then shimmer",
	.params = params,
	.n_params = N_PARAMS,
	.state_size = sizeof(struct bell),
	.render = bell_render,
	.tone = { bell_lone_hz, .semitones = SEMITONES },
};
