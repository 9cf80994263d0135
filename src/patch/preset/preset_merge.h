/* What a mix that is playing becomes when a preset is loaded into it. */
#pragma once

#include "patch/preset/preset.h"

/* The loaded preset, except that every live effect keeps its slot, and its route unless it is given another.
 * Those that the loaded one lacks stay, unused and not soloed, and strips that it leaves free keep their
 * pins. Returns 0 and a preset for the caller to free, or -errno and NULL. */
int preset_merge(struct preset **out, const struct preset *live, const struct preset *loaded,
                 struct problem *problem);

/* Takes out of a merged preset what the loaded one lacks: effects, routes and pins. Only the master keeps its
 * route, or it would land on the main speakers. Returns 0 or -errno. */
int preset_make_exact(struct preset *merged, const struct preset *loaded, struct problem *problem);
