/* What a mix says about musical time. */
#pragma once

#include <stdbool.h>

#define TEMPO_MIN 20.0F
#define TEMPO_MAX 300.0F
#define TEMPO_INITIAL 120.0F

enum { TEMPO_BEATS_MAX = 16, TEMPO_BEATS_INITIAL = 4 };

enum tempo_sync { SYNC_INTERNAL, SYNC_TRANSPORT, SYNC_MIDI };

enum grid { GRID_OFF, GRID_4, GRID_4T, GRID_8, GRID_8T, GRID_16, GRID_16T, GRID_32, GRID_32T, N_GRIDS };

struct tempo_setting {
	int sync;    /* an enum tempo_sync */
	float bpm;   /* quarter notes a minute */
	float beats; /* quarter notes in a bar */
};

struct grid_setting {
	int division; /* an enum grid */
	float swing;  /* from 0 to 1, which puts every second line off by half a step */
};

static inline bool tempo_is_same(const struct tempo_setting *a, const struct tempo_setting *b)
{
	return a->sync == b->sync && a->bpm == b->bpm && a->beats == b->beats;
}
