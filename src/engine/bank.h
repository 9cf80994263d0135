/* Up to N_LANES sounding voices of one effect, rendered together. */
#pragma once

#include "engine/channel.h"
#include "engine/surround.h"
#include "engine/voice.h"
#include "engine/wander.h"

/* How long a voice takes to fade out of a bank that it has left. */
#define BANK_FADE_S 0.02F

struct engine_time {
	int64_t block;
	float frame_s, block_s;
	struct chord *chord; /* what is sounding now */
};

/* Left and right, with the lanes not yet added together. */
struct bank_output {
	lanes side[2][BLOCK_FRAMES];
	struct surround *surround; /* which gets the voices too, or NULL */
};

struct bank {
	const struct effect_kind *kind;
	const struct effect_kind *twin; /* from wide_twin() */
	const struct sample *sample;
	float param[EFFECT_PARAMS_MAX];
	unsigned effect;
	unsigned busy_lanes;              /* a bit for each */
	struct voice *voice[N_LANES];     /* NULL in a busy lane that is fading out */
	lanes fade;                       /* 1 until its voice leaves */
	lanes db, semitones, place, note; /* the voice's, gliding */
	lanes timbre;
	lanes rate, mean_quality; /* from drive, until the voice leaves */
	struct drive drive;
	struct tones tones;
	struct wander wander;
	lanes gain[2]; /* at the end of the last block */
	struct surround_gains surround_gains;
	lanes quiet_s;
	lanes idle_blocks; /* since the last event */
	lanes_bits noise;
	lanes_bits spread_noise, rounding_noise; /* apart, so that neither waits for the other */
	lanes state[EFFECT_STATE_MAX / sizeof(lanes)];
};

/* [process] All of these. */
void bank_init(struct bank *bank, const struct channel *channel, unsigned effect);

/* False once its effect has been given another kind or sample. */
static inline bool bank_is_current(const struct bank *bank, const struct channel *channel)
{
	return bank->kind == channel->now.kind && bank->sample == channel->now.sample;
}

static inline bool bank_has_room(const struct bank *bank)
{
	return bank->busy_lanes != (1U << N_LANES) - 1;
}

void bank_admit(struct bank *bank, struct voice *voice, const struct channel *channel,
                const struct engine_time *time, uint64_t seed);

/* Leaves the voice's sound to fade out of its bank. */
void bank_release(struct voice *voice, const struct engine_time *time);

/* Adds a block to output, and frees the lanes that have fallen silent. */
void bank_render(struct bank *bank, const struct channel *channel, const struct engine_time *time,
                 struct bank_output *output);

/* The same as rendering one and then the other, which are of one effect, but cheaper if it can be. */
void bank_render_pair(struct bank *first, struct bank *second, const struct channel *channel,
                      const struct engine_time *time, struct bank_output *output);
