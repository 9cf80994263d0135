/* What the engine is told to play. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A run of up to this many sounds exactly its count. A larger one sets a density, at no cost per event. */
enum { CUE_EXACT_COUNT_MAX = 32 };

enum { SOUND_PLACE_MAX = 95 };

/* How a voice sounds. Every cue carries it, so that a dropped cue or a new engine leaves nothing stale. */
struct sound {
	uint8_t effect;
	int8_t note;       /* the part of cents that comes from the type and the key, in semitones */
	int16_t millibels; /* hundredths of a decibel */
	int16_t cents;     /* hundredths of a semitone */
	int8_t place;      /* hundredths of the way from the centre to the right, or under 0 to the left */
	uint8_t timbre;    /* as in struct effect_block */
};

/* count events of one quality, scattered at random over the span. */
struct cue {
	int64_t start_ns;
	uint64_t count;
	uint32_t span_ns;
	float quality;
	struct sound sound;
	uint8_t voice;
	bool is_late : 1, is_thinned : 1; /* as its events were; nothing to the engine */
	bool is_copy : 1;                 /* its events sound in another cue too, and are counted there */
};

static inline uint64_t cue_n_counted(const struct cue *cue)
{
	return cue->is_copy ? 0 : cue->count;
}
