/* Puts changes that belong together in order, the likeliest cause first, and says each thing once. */
#pragma once

#include "insight/change.h"

/* Rewrites the array, and returns how many are left. A cog gives way to the details that explain it, or they
 * to it if nearly all changed, and the sources of one program become one. */
size_t causes_rank(struct change *changes, size_t length);

/* How much it matters to a user, whenever it came. Under 0 for the kernel's counters. */
double cause_gravity(const struct change *change);
