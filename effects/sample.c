/* The user's own sound. Each event plays it from the start: as it was recorded at quality 1, and softer and
 * darker below. Hits that would pile up are damped sooner and sooner, and give way to a texture: the sound's
 * loudest part, held and played higher as the rate climbs, over a tone that gives even a hiss a pitch. */
#include "dsp/note.h"
#include "dsp/playhead.h"
#include "dsp/ramp.h"
#include "dsp/wave.h"

enum { SPEED, DAMPING, BRIGHTNESS, TONE, TRACKING, N_PARAMS };

static const struct effect_param params[N_PARAMS] = {
	[SPEED] = { "speed", "", "how fast and high it plays: 2 is an octave up", 0.25F, 4, 1, true },
	[DAMPING] = { "damping", "", "how soon a hit is cut short", 0, 1, 0, false },
	[BRIGHTNESS] = { "brightness", "", "how much treble a soft hit keeps", 0, 1, 0.2F, false },
	[TONE] = { "tone", "", "how much of the texture is a plain note", 0, 1, 0.5F, false },
	[TRACKING] = { "tracking", "", "how far it follows its type's pitch", 0, 1, 1, false },
};

enum { N_HITS = 4 };

#define HIT_LEVEL 0.35F
#define TEXTURE_LEVEL 0.1F
#define NOTE_LEVEL 0.15F
#define PUFF_S 0.04F
/* A hit that must make room is gone in ten times this. */
#define RELEASE_S 0.001F
#define ENDED_GAIN 2e-5F
/* Crowded hits die in about this many mean gaps, but never so fast that only a click is left. */
#define CROWDED_GAPS 1.5F
#define SHORTEST_DECAY_S 0.008F
/* In doublings: the texture is whole at 256 events a second, and the last hits go at 2,000. */
#define TEXTURE_FROM 3.5F
#define TEXTURE_TO 8.0F
#define HITS_TO 11.0F
#define SEMITONES 2.0F
/* The tone starts within an octave of this. */
#define LOWEST_TONE_HZ 180.0F
/* The treble of the softest hit at no brightness, in halvings, for each of two shelves. */
#define DARKEST_SHELF 3.0F
#define OFFSET_S 0.005F
#define PING_HZ 3000.0F
#define PING_S 0.03F
#define PING_LEVEL 0.2F

/* One playing of the sound. It keeps the pitch that it began with. It is free at a gain of 0. */
struct hit {
	struct playhead head;
	lanes step, end, octave, gain, release;
	lanes age; /* in later hits */
};

struct sampler {
	struct motion motion;
	struct note note;
	struct hit hit[N_HITS];
	struct playhead loop;
	lanes phase, ratio, richness, loop_level, tone_level, treble, piled, offset, bass[2];
	struct resonator ping;
};

static lanes pitch_of(const struct effect_block *block)
{
	return block->param[SPEED] * block->pitch *
	       lanes_exp2((block->param[TRACKING] - 1) * block->note / 12);
}

/* The octave in which a step through octave 0 is slow enough, less 1, with a fraction. */
static lanes octave_below(lanes step)
{
	return lanes_clamp(lanes_log2(step * (1 / PLAYHEAD_FASTEST_STEP)), -1, SAMPLE_OCTAVES - 2.001F);
}

/* Takes a free hit, if there is one, and sees to it that the next event finds one too. */
static void start_hit(struct sampler *sampler, const struct sample *sample, int lane, float gain, float step)
{
	struct hit *vacant = NULL;
	struct hit *oldest = sampler->hit;
	int n_free = 0;

	for (struct hit *hit = sampler->hit; hit < sampler->hit + N_HITS; hit++) {
		if (hit->gain[lane] == 0) {
			vacant = hit;
			n_free++;
		}
	}
	if (!vacant)
		return;
	for (struct hit *hit = sampler->hit; hit < sampler->hit + N_HITS; hit++) {
		hit->age[lane] = hit == vacant ? 0 : hit->age[lane] + 1;
		if (hit->age[lane] > oldest->age[lane])
			oldest = hit;
	}
	if (n_free == 1)
		oldest->release[lane] = 1;

	const int octave = (int)(octave_below(lanes_of(step))[0] + 1);

	vacant->gain[lane] = gain;
	vacant->octave[lane] = (float)octave;
	vacant->step[lane] = step / (float)(1 << octave);
	vacant->end[lane] = (float)(sample->n_frames >> octave);
}

static lanes hit_next(struct hit *hit, const struct sample *sample, lanes kept, lanes kept_in_release)
{
	const lanes_int octave = __builtin_convertvector(hit->octave, lanes_int);
	const float *frames[N_LANES];

#pragma GCC unroll 8
	for (int lane = 0; lane < N_LANES; lane++)
		frames[lane] = sample->hit[octave[lane]];

	const lanes sound = playhead_read(hit->head, frames) * hit->gain;

	playhead_advance(&hit->head, hit->step);
	hit->gain *= lanes_select(hit->release > 0, kept_in_release, kept);

	const lanes_int goes_on = (hit->gain > ENDED_GAIN) & (hit->head.frame <= hit->end);

	hit->head.frame = lanes_where(goes_on, hit->head.frame);
	hit->head.fraction = lanes_where(goes_on, hit->head.fraction);
	hit->step = lanes_where(goes_on, hit->step);
	hit->gain = lanes_where(goes_on, hit->gain);
	hit->release = lanes_where(goes_on, hit->release);
	return sound;
}

/* [process] */
static lanes_int sample_is_playing(const void *state)
{
	const struct sampler *sampler = state;
	lanes_int is_playing = { 0 };

	for (int n = 0; n < N_HITS; n++)
		is_playing |= sampler->hit[n].gain > 0;
	return is_playing;
}

static void play_hits(struct sampler *sampler, const struct effect_block *block,
                      const struct motion_block *now, lanes *restrict out)
{
	/* Ahead of motion's glide, or a flood would open with a burst of hits at full level. */
	const lanes speed = lanes_max(sampler->motion.speed, lanes_log2(lanes_max(block->rate, lanes_of(1))));
	const float damping = block->param[DAMPING];
	const lanes crowded =
		lanes_rise(speed, 2, 5) / (SHORTEST_DECAY_S + CROWDED_GAPS * lanes_exp2(-speed));
	const lanes decays_a_second = crowded + 100 * damping * damping * damping;
	const lanes kept = 1 / (1 + decays_a_second * block->frame_s);
	const lanes kept_in_release = lanes_decay(lanes_of(RELEASE_S), block->frame_s);
	const lanes level = HIT_LEVEL * (1 - 0.5F * lanes_rise(speed, 1, 6)) *
	                    (1 - lanes_rise(speed, TEXTURE_FROM + 1, HITS_TO));
	const lanes step = pitch_of(block) * (SAMPLE_TOP_RATE * block->frame_s);
	const bool is_idle = !lanes_which(sample_is_playing(sampler) | (level > 0));

	for (int i = 0; i < BLOCK_FRAMES; i++) {
		const lanes gain = now->strike[i] * level;

		out[i] = lanes_of(0);
		if (is_idle)
			continue;
		for (unsigned struck = lanes_which(gain > 0); struck; struck &= struck - 1) {
			const int lane = __builtin_ctz(struck);

			start_hit(sampler, block->sample, lane, gain[lane], step[lane]);
		}
		for (int n = 0; n < N_HITS; n++)
			if (lanes_which(sampler->hit[n].gain > 0))
				out[i] += hit_next(&sampler->hit[n], block->sample, kept, kept_in_release);
	}
}

/* The loop in one octave for each lane. */
struct loop_view {
	const float *frames[N_LANES];
	lanes scale;
};

static struct loop_view view_loop(const struct sample *sample, lanes octave)
{
	struct loop_view view;

	for (int lane = 0; lane < N_LANES; lane++) {
		view.frames[lane] = sample->loop[(int)octave[lane]];
		view.scale[lane] = 1 / (float)(1 << (int)octave[lane]);
	}
	return view;
}

static inline lanes read_loop(const struct loop_view *view, struct playhead head)
{
	const lanes at = head.frame * view->scale;
	struct playhead scaled = { lanes_truncate(at), at - lanes_truncate(at) };

	playhead_advance(&scaled, head.fraction * view->scale);
	return playhead_read(scaled, view->frames);
}

/* How far hits have piled up, from 0 to 1. A long sound does so at a few events a second. */
static lanes pile_of(const struct motion *motion, const struct sample *sample)
{
	const float length = log2f((float)sample->n_frames / SAMPLE_TOP_RATE);
	const lanes overlap = lanes_rise(motion->speed + length, 2, 5) * lanes_rise(motion->speed, 1, 3);

	return lanes_max(lanes_rise(motion->speed, TEXTURE_FROM, TEXTURE_TO), 0.5F * overlap);
}

/* Whole octaves from the sound's own note, but never in unison with it, where the two would beat. */
static float tone_hz_of(const struct sample *sample)
{
	const float octaves = floorf(log2f(sample->strongest_hz / LOWEST_TONE_HZ));

	return sample->strongest_hz * exp2f(octaves == 0 ? -1 : -octaves);
}

static void add_texture(struct sampler *sampler, const struct effect_block *block,
                        const struct motion_block *now, lanes piled, lanes *restrict out)
{
	const struct motion *motion = &sampler->motion;
	const float tone = block->param[TONE];
	const float tone_hz = tone_hz_of(block->sample);
	const lanes climb = lanes_max(motion->speed - TEXTURE_FROM, lanes_of(0));
	const lanes ratio =
		block->is_tuned ? motion_glide(&sampler->motion, block, now, MOTION_TONE_GLIDE_S) / tone_hz
				: pitch_of(block) * lanes_exp2(climb * (SEMITONES / 12));
	const float loop_step = SAMPLE_TOP_RATE * block->frame_s;
	/* Between two octaves, so that a glide from one to the next leaves no seam. */
	const lanes octave = octave_below(ratio * loop_step) + 1;
	const struct loop_view bright = view_loop(block->sample, octave);
	const struct loop_view dull = view_loop(block->sample, octave + 1);
	const lanes dullness = lanes_rise(octave - lanes_truncate(octave), 0.5F, 1);
	const lanes rich = wave_limit_richness(lanes_sweep(0.15F, 0.75F, motion->power), tone_hz * ratio);
	const lanes level = TEXTURE_LEVEL * piled;
	struct ramp ratios = ramp_to(&sampler->ratio, ratio, now->was_quiet);
	struct ramp richness = ramp_to(&sampler->richness, rich, now->was_quiet);
	struct ramp loop_level = ramp_to(&sampler->loop_level, level * (1 - tone * tone), now->was_quiet);
	struct ramp tone_level =
		ramp_to(&sampler->tone_level, level * 1.4F * tone * wave_level(rich), now->was_quiet);

	for (int i = 0; i < BLOCK_FRAMES; i++) {
		/* Still until blown, so that every stream starts alike. */
		const lanes pace = lanes_where(now->breath[i] > 0, ramp_next(&ratios));
		const lanes phase = wave_advance(&sampler->phase, wave_step(tone_hz * pace, block->frame_s));
		struct playhead *head = &sampler->loop;
		const lanes held = lanes_mix(read_loop(&bright, *head), read_loop(&dull, *head), dullness);

		playhead_advance(head, pace * loop_step);
		head->frame -= SAMPLE_LOOP_FRAMES * lanes_truncate(head->frame * (1.0F / SAMPLE_LOOP_FRAMES));
		out[i] += now->breath[i] * (held * ramp_next(&loop_level) +
		                            wave_full(phase, ramp_next(&richness)) * ramp_next(&tone_level));
	}
}

/* Turns down what lies above the sound's own note. At full power it changes nothing. */
static void darken(struct sampler *sampler, const struct effect_block *block, const struct motion_block *now,
                   lanes piled, lanes *restrict out)
{
	const float corner_hz = fminf(fmaxf(1.5F * block->sample->strongest_hz, 500), 2000);
	const lanes warp = filter_warp(corner_hz * sampler->ratio, block->frame_s);
	const lanes follow = warp / (1 + warp);
	const lanes softness = (1 - sampler->motion.power) * (1 - block->param[BRIGHTNESS]);
	struct ramp trebles =
		ramp_to(&sampler->treble, lanes_exp2(-DARKEST_SHELF * softness), now->was_quiet);
	struct ramp piles = ramp_to(&sampler->piled, piled, now->was_quiet);

	for (int i = 0; i < BLOCK_FRAMES; i++) {
		const lanes treble = ramp_next(&trebles);
		lanes sound = out[i];

		for (int shelf = 0; shelf < 2; shelf++) {
			const lanes change = (sound - sampler->bass[shelf]) * follow;
			const lanes bass = sampler->bass[shelf] + change;

			sampler->bass[shelf] = bass + change;
			sound = lanes_mix(bass, sound, treble);
		}
		/* The beginnings of a sound, played again and again, need not add up to zero. */
		sampler->offset += (sound - sampler->offset) * (block->frame_s / OFFSET_S);
		out[i] = sound - sampler->offset * ramp_next(&piles);
	}
}

/* [process] */
static void sample_render(void *state, const struct effect_block *block, lanes_bits *noise,
                          lanes *restrict out)
{
	struct sampler *sampler = state;
	struct motion_block now;

	(void)noise;
	motion_advance(&sampler->motion, block, PUFF_S, &now);

	const lanes piled = pile_of(&sampler->motion, block->sample);
	const struct resonator_tuning ping =
		resonator_tune(PING_HZ * lanes_sqrt(block->pitch), lanes_of(PING_S), block->frame_s);

	play_hits(sampler, block, &now, out);
	add_texture(sampler, block, &now, piled, out);
	darken(sampler, block, &now, piled, out);
	for (int i = 0; i < BLOCK_FRAMES; i++)
		out[i] += PING_LEVEL * resonator_next(&sampler->ping, &ping, now.accent[i]);
	note_blend(&sampler->note, &sampler->motion, &now, block->frame_s, NOTE_LEVEL, out);
}

/* [process] */
static lanes sample_lone_hz(const struct effect_block *block)
{
	return tone_hz_of(block->sample) * pitch_of(block);
}

const struct effect_kind effect_sample = {
	.name = "sample",
	.description = "your own sound (file = PATH), whose hits melt into a rising texture",
	.params = params,
	.n_params = N_PARAMS,
	.state_size = sizeof(struct sampler),
	.render = sample_render,
	.tone = { sample_lone_hz, SEMITONES, TEXTURE_FROM, .steady_speed = 5 },
	.needs_sample = true,
	.is_playing = sample_is_playing,
};
