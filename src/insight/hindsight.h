/* What only a series' longer past can tell: that something usual has failed to come, or that what looked like
 * a change is what the series does all the time. */
#pragma once

#include "insight/series.h"

/* Once a second is enough. */
void hindsight_review(struct series *series, int64_t now_ns);
