/* What a take sounds like: all of it, and each effect alone. */
#pragma once

#include "cli/common/score_render.h"
#include "cli/report/blocks.h"

/* Plays so many seconds of sound from the range's start, after score_render_begin(). Writes an object with
 * the speed, the blocks of MP3 and the clips. Returns 0 or -errno. */
int sound_write(struct score_render *rendering, struct excerpt_range range, double seconds,
                struct blocks *blocks, FILE *json, struct problem *problem);
