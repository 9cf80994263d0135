/* OSC bundles, which liblo only unpacks inside a server of its own. */
#pragma once

#include "base/clock.h"
#include "base/problem.h"

#include <stdbool.h>
#include <stddef.h>

enum { OSC_DEPTH_MAX = 8, OSC_PATTERNS_MAX = 64 };

#define OSC_AHEAD_MAX_NS (10 * NS_PER_S)

/* A message or a bundle. */
struct osc_packet {
	const uint8_t *bytes;
	size_t size;
};

bool osc_is_bundle(struct osc_packet packet);

/* Checks every level of a bundle against its limits; wall_ns is CLOCK_REALTIME. Returns 0 or -errno. */
int osc_bundle_check(struct osc_packet bundle, int64_t wall_ns, struct problem *problem);

/* The rest take a bundle that was checked. How long until it is due, or 0. */
int64_t osc_bundle_wait_ns(struct osc_packet bundle, int64_t wall_ns);

/* Gives each element in turn, after one that starts as zeros. */
bool osc_bundle_next(struct osc_packet bundle, struct osc_packet *element);
