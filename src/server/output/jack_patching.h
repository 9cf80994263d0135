/* What the user has done to one of Earshot's ports in a patchbay: connections drawn, and a route pulled out.
 * It outlives the JACK client, so that a restart of JACK undoes neither. All functions are [jack]. */
#pragma once

#include "patch/preset/preset.h"

#include <jack/jack.h>

enum { PATCHED_MAX = 32 };

/* Starts as zeros. */
struct jack_patching {
	struct patched {
		char peer[ROUTE_MAX + 1]; /* empty for a free place */
		bool is_drawn;            /* or else Earshot has made it for a route */
		bool is_physical;
		bool has_shown;     /* on this JACK server */
		bool was_route;     /* when it last showed */
		int64_t expires_ns; /* while it does not show: when it counts as gone; or 0 */
	} connection[PATCHED_MAX];
	struct patched pulled; /* the route's connection, if the user has taken that away */
	bool is_full;
};

static inline bool jack_patching_is_pulled(const struct jack_patching *patching)
{
	return *patching->pulled.peer;
}

/* Connects two ports, whichever is the output. Returns what jack_connect() does. */
int jack_connect_either_way(jack_client_t *client, const jack_port_t *own, const jack_port_t *peer);

/* For a new client: what was drawn waits for its ports. */
void jack_patching_restart(struct jack_patching *patching);

/* For a new route: nothing is pulled out, and nothing waits. */
void jack_patching_reset(struct jack_patching *patching);

/* Before Earshot connects that port, so that the connection does not pass for the user's. */
void jack_patching_expect(struct jack_patching *patching, const char *peer);

/* Notes what has changed, and restores what waits. route is the port that the route leads to, or empty.
 * Returns whether it has to look again soon, even if nothing else changes. */
bool jack_patching_follow(struct jack_patching *patching, jack_client_t *client, const jack_port_t *own,
                          const char *route);
