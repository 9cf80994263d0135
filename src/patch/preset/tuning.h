/* The note that a type plays: a degree of the master's scale, chosen by its name alone. */
#pragma once

#include "base/problem.h"
#include "base/text.h"

/* Presets and OSC choosers know these by their order, so new ones go last. Each ends with NULL. */
extern const char *const tuning_roots[];
extern const char *const tuning_scales[];

/* A scale is an index into those names, or else this plus its mask. */
enum { TUNING_OWN_SCALE = 1 << 12, TUNING_SCALE_TEXT_SIZE = 32 };

/* Bit N is the note N semitones above the root, which is always in. */
unsigned tuning_scale_mask(int scale);
int tuning_scale_of_mask(unsigned mask);

/* A name, or a list of semitones. Returns 0 or -EINVAL. */
int tuning_parse_scale(struct text text, int *scale, struct problem *problem);
const char *tuning_format_scale(int scale, char text[TUNING_SCALE_TEXT_SIZE]);

/* An octave either way, in a scale of five notes. It is prime, so names that differ in one digit differ. */
enum { TUNING_PLACES = 11, TUNING_PLACES_PER_OCTAVE = 5 };

int tuning_place(struct text type);

/* In semitones from C. */
int tuning_root_semitones(int root);
int tuning_semitones_at(int root, int scale, int place);
int tuning_semitones(int root, int scale, struct text type);
