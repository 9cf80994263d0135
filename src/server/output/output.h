/* Where the sound goes. An output opens the live engine, and calls process_period() on a thread of its own.
 * It keeps no pointer to the preset: these calls hand it over, so an output may copy what it needs and do the
 * slow work elsewhere. All are [control]. */
#pragma once

#include "server/play/live_engine.h"

struct route_list;

/* The first member of each kind's own struct. Only stop and tend are required. */
struct output {
	const char *how, *name; /* to complete "playing ...": into "out.wav" */

	/* Frees it. Returns 0, or -errno if sound was lost. After -ETIMEDOUT a thread that is stuck may still
	 * use the live engine, which must then never be freed. */
	int (*stop)(struct output *output, struct problem *problem);
	/* Many times a second. Returns false once it has failed for good, and stop then says why. */
	bool (*tend)(struct output *output, const struct preset *preset);

	/* Whether somebody may be listening right now, so that stopping has to fade out first. */
	bool (*is_audible)(const struct output *output);
	/* Gives new effects their stems, just before the engine learns of them. Returns 0 or -ENOSPC. */
	int (*follow)(struct output *output, const struct preset *preset, struct problem *problem);
	/* Returns -EINVAL if there is such a port and that route cannot lead to it, or else 0. Routes are
	 * numbered as in preset_routes.h. */
	int (*check_route)(struct output *output, int route, const char *port, struct problem *problem);
	/* Makes a route, and takes away the connections that were made for its earlier ones.
	 * Returns 0, or -ENOTCONN if the route is kept but is not connected yet. */
	int (*reroute)(struct output *output, const struct preset *preset, int route,
	               struct problem *problem);
	/* Takes away every connection that was made for an effect's earlier routes. */
	void (*prune_routes)(struct output *output, const struct preset *preset);
	void (*list_routes)(struct output *output, const struct preset *preset, struct route_list *list);
};
