/* Where a source sits in the stereo field. */
#pragma once

#include "base/text.h"

/* From -1, left, to 1, by the name alone. The programs of a host are near each other. At 0 are no name,
 * loopback, and the host called home, which may be empty: one machine alone should not lean to a side all
 * day. */
float place_of_source(struct text source, struct text home);
