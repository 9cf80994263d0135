/* Where a source sits in the stereo field. */
#pragma once

#include "base/text.h"

/* From -1, left, to 1, by the name alone. The programs of a host are near each other. No name is at 0. */
float place_of_source(struct text source);
