/* Keeps each type to one unit, though its lines may have different figures, or none. */
#pragma once

#include "probes/log/matches.h"

enum { TYPE_UNITS_MAX = MATCHES_MAX + 16 }; /* room for the probe's own types too */

/* Starts zeroed. */
struct type_units {
	struct type_unit {
		struct text type;
		enum unit unit;
		float median;
	} all[TYPE_UNITS_MAX];
	size_t count;
};

/* A type takes the first unit that it is given, and changes it only for a duration. An event in another unit
 * still counts, at the type's median, and loses its detail, of which that figure would not be true. Borrows
 * the type. */
void type_units_apply(struct type_units *units, struct single_event *event);
