/* Notes and timbres for the types whose rule asks for variety. Names alone would often give two phases of a
 * program the same sound, so a new type keeps away from those that came just before it. */
#pragma once

#include "base/text.h"

#include <stdint.h>

enum { VARIETY_TYPES_MAX = 256 };

struct variety_choice {
	uint64_t type_hash;
	int place;  /* see tuning.h */
	int timbre; /* from 1 to EFFECT_TIMBRES */
};

/* Starts zeroed. It remembers the latest types. */
struct variety {
	struct variety_choice choices[VARIETY_TYPES_MAX];
	size_t n_made;
};

struct variety_choice variety_choose(struct variety *variety, struct text type);
