/* OSC 1.0 address patterns, part by part: ? * [a-z] [!a-z] {one,other}. Letter case does not matter. */
#pragma once

#include "base/text.h"

enum { OSC_PART_MAX = 63 };

bool osc_has_wildcard(struct text pattern);

/* Takes "/PART" off the front of address. Returns false at its end. */
bool osc_take_part(struct text *address, struct text *part);

/* Costs the product of the lengths at most, whatever the pattern. No name is longer than OSC_PART_MAX. */
bool osc_part_matches(struct text pattern, const char *name);
bool osc_address_matches(struct text pattern, const char *address);
