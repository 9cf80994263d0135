/* From the time of many threads to the one wall clock. */
#pragma once

#include "insight/profile/timeline.h"

/* Shares out each slice among the source's activities, claim by claim, until it is full. Those of one claim
 * share in proportion to their threads' time. */
void wall_time_share(const struct timeline *timeline, struct source_timeline *source);
