/* The note that a type plays: a degree of the master's scale, chosen by its name alone. */
#pragma once

#include "base/text.h"

/* Presets and OSC choosers know these by their order, so new ones go last. Each ends with NULL. */
extern const char *const tuning_roots[];
extern const char *const tuning_scales[];

/* An octave either way, in a scale of five notes. It is prime, so names that differ in one digit differ. */
enum { TUNING_PLACES = 11, TUNING_PLACES_PER_OCTAVE = 5 };

int tuning_place(struct text type);

/* In semitones from C. */
int tuning_root_semitones(int root);
int tuning_semitones_at(int root, int scale, int place);
int tuning_semitones(int root, int scale, struct text type);
