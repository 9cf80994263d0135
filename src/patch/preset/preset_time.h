/* A preset's [time] section, and the names of the grids. */
#pragma once

#include "base/text.h"
#include "engine/tempo.h"

#include <stdbool.h>

#define PRESET_FADE_MAX_S 60.0F

struct preset_time {
	bool is_set; /* if not, loading the preset leaves the time as it is */
	struct tempo_setting tempo;
	bool is_on_bar; /* whether a change of preset waits for the next bar */
	float fade_s;   /* and how long it takes */
};

/* In the order of enum tempo_sync and of enum grid, then NULL. */
extern const char *const preset_syncs[], *const preset_grids[];

/* A recorded mix that was faded to begins with this comment, and the fade's length in seconds. */
#define PRESET_FADE_MARK "; faded in over "

/* That length, or 0. */
float preset_time_recorded_fade_s(struct text mix);
