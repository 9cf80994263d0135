/* The services that joined spans point at: one that became slower by its own time, one whose links did, and
 * one that left out calls that it used to make. */
#pragma once

#include "insight/compare/pairs.h"

enum { SUSPECTS_MAX = 8 };

/* One change for each service, the likeliest first. */
struct suspects {
	size_t length;
	struct suspect_service {
		double weight; /* roughly in doublings of its time */
		struct change change;
	} suspect[SUSPECTS_MAX];
};

/* Returns 0 or -ENOMEM. */
int suspects_find(struct suspects *suspects, const struct pairs *pairs, const struct summary *before,
                  const struct summary *after);
