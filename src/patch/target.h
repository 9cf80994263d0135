/* The right-hand side of a rule: an effect or "none", then any KEY=VALUE. */
#pragma once

#include "patch/preset.h"

/* Returns 0 or -errno. */
int target_parse(struct mapping *mapping, const struct preset *preset, struct text target,
                 struct problem *problem);
