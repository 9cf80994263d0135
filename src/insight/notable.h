/* Whether a person would want to be told of a change of level by itself. One that is not may still help to
 * explain another. */
#pragma once

#include "insight/change.h"

/* usual_for_s is how long its cog or detail had been known when it began. */
bool change_is_notable(const struct change *change, double usual_for_s);
