/* What an effect kind is. One constant descriptor drives presets, OSC, listings and the contract test. */
#pragma once

#include "dsp/lanes.h"
#include "dsp/sample.h"

#include <stddef.h>

enum {
	/* Effects always render this many frames, on a grid of their own, whatever JACK's period is. */
	BLOCK_FRAMES = 32,
	EFFECT_PARAMS_MAX = 5,
	EFFECT_TIMBRES = 6,
	EFFECT_STATE_MAX = 4096,
};

/* The engine fades out whatever still sounds this long after a voice's last event, unless is_playing. */
#define EFFECT_TAIL_MAX_S 2.8F

/* A parameter that is moved gets within 1/e of its new value in this long. */
#define EFFECT_PARAM_GLIDE_S 0.03F

struct effect_param {
	const char *name;
	const char *unit; /* "Hz", "s", or "" */
	const char *description;
	float min, max, initial;
	bool is_logarithmic; /* along a fader */
};

/* One block for one bank: up to N_LANES voices of one effect. An empty lane has no events. */
struct effect_block {
	lanes count[BLOCK_FRAMES];   /* events on each frame: mostly 0 or 1, and at most 65,536 */
	lanes quality[BLOCK_FRAMES]; /* the highest among them, or 0 */
	lanes rate;                  /* events a second, lately */
	lanes mean_quality;          /* lately */
	lanes pitch;                 /* multiplies every frequency; glides when it changes */
	lanes note;                  /* the share of pitch from the type and the key, in semitones */
	lanes timbre;                /* 0, or up to EFFECT_TIMBRES if the rule asks for variety */
	lanes tone_hz, drone_hz;     /* if is_tuned: the notes that the engine chose; they move in steps */
	/* wide_render() takes what is above for lanes, and what is from here to sample for shared. */
	float frame_s;
	bool is_tuned;                  /* whether steady tones keep to the master's key */
	float param[EFFECT_PARAMS_MAX]; /* in their units; they glide from block to block */
	const struct sample *sample;    /* if the kind needs one; the same for as long as a state lasts */
};

/* The tone of a kind whose pitch follows the rate, so that the engine can keep it in key. */
struct effect_tone {
	/* [process] Its frequency at one event a second. NULL if the kind has no such tone. */
	lanes (*lone_hz)(const struct effect_block *block);
	float semitones;    /* for each doubling of the rate */
	float from_speed;   /* the doublings after which it starts to climb */
	float steady_speed; /* and after which it keeps clear of other tones; 0 if it never does */
	bool has_drones;    /* at drone_hz and an octave below */
};

struct effect_kind {
	const char *name;
	const char *description;
	const struct effect_param *params;
	size_t n_params;
	/* A bank's state is made of lanes and nothing else, so that the engine can zero one voice's share of
	 * it. A voice starts from zeros whenever it has been silent. */
	size_t state_size;
	/* [process] Fills out. noise is for lanes_random(). */
	void (*render)(void *state, const struct effect_block *block, lanes_bits *noise,
	               lanes out[BLOCK_FRAMES]);
	struct effect_tone tone;
	/* Whether it plays a file that a preset names. Such a kind has no built-in effect. */
	bool needs_sample;
	/* [process] Optional: the lanes with more to come, however long they have been silent or sounding. */
	lanes_int (*is_playing)(const void *state);
};

/* Every kind in effects/local.am, in that order, then NULL. */
extern const struct effect_kind *const effect_kinds[];
