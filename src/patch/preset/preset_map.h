/* Adds rules to a preset, from text as people write it. */
#pragma once

#include "patch/preset/preset.h"

/* Adds a rule whose target is the right-hand side of a [map] line: an effect's name or "none", then any
 * KEY=VALUE. Returns 0, or -errno having changed nothing. */
int preset_map(struct preset *preset, struct text pattern, struct text target, struct problem *problem);

/* The same from the value of --map, which holds an equals sign. */
int preset_map_option(struct preset *preset, const char *map, struct problem *problem);
