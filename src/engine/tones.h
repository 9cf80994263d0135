/* Chooses the note of each voice's tone: in the master's key, by its rate, and apart from the other voices'.
 */
#pragma once

#include "dsp/effect.h"

/* Notes count semitones from the root's lowest octave, which for C makes them MIDI's. */
enum { TONES_NOTES = 128 };

struct musical_key {
	uint16_t scale; /* bit N is the note N semitones above the root; 0 leaves tones free */
	uint8_t root;   /* in semitones above C */
};

/* The notes that an engine's steady tones hold. A hold lapses unless it is renewed. */
struct chord {
	int64_t until_block[TONES_NOTES];
	const void *holder[TONES_NOTES];
};

/* Part of a bank. It starts at zero. */
struct tones {
	lanes hz, drone_hz;
	lanes speed;       /* as in struct motion, but smoother */
	lanes low, high;   /* the note stays while the wanted pitch is between these */
	lanes idle_s;      /* since speed was last moved */
	lanes rate;        /* at the last event since then */
	lanes_int is_due;  /* whether there was one */
	lanes_int is_held; /* in the chord */
	struct tone {
		int64_t chosen_block;
		int note, nearest, drone; /* nearest is what the note would be with no other voice */
	} tone[N_LANES];
	struct musical_key key;
};

static inline bool musical_key_equals(struct musical_key a, struct musical_key b)
{
	return a.scale == b.scale && a.root == b.root;
}

/* [process] */
void tones_clear_lane(struct tones *tones, int lane);

/* [process] Once a block, when the rest of block is filled in: gives it tone_hz and drone_hz. */
void tones_advance(struct tones *tones, struct chord *chord, const struct effect_tone *kind,
                   struct musical_key key, int64_t now_block, lanes_int has_events,
                   struct effect_block *block);
