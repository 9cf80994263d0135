/* Cuts a source's time where what it does changes. */
#pragma once

#include "insight/profile/timeline.h"

enum { PHASES_MAX = 5 };

/* Call after wall_time_share(). Sets the slice that each phase ends before. Returns how many there are, at
 * least 1, or -ENOMEM. */
int phases_find(const struct timeline *timeline, const struct source_timeline *source,
                size_t ends[PHASES_MAX]);
