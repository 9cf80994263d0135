/* Making one route, and taking away the connections that were made for it. All functions are [jack]. */
#pragma once

#include "server/output/jack_patching.h"
#include "server/output/jack_ports.h"

enum { APPEARED_MAX = 256 };

enum { ROUTE_OF_MASTER = EFFECTS_MAX + ROUTE_MASTER };

/* After the preset's routes come those of the ring of speakers, a pair at a time. */
enum { ROUTE_RING = N_ROUTES, N_JACK_ROUTES = ROUTE_RING + SPEAKERS_MAX / 2 };

/* Starts as zeros, but for the first three. It lasts as long as one JACK client. */
struct jack_routes {
	const struct jack_ports *ports;
	bool wants_speakers;
	struct jack_patching *patching; /* for each side of each bus; it outlives the client */

	struct route {
		char peer[ROUTE_MAX + 1];
		bool is_due; /* still to be connected */
		enum route_state { ROUTE_MADE, ROUTE_ASKED, ROUTE_NO_PORT, ROUTE_REFUSED } state, reported;
		int64_t report_ns; /* when it will have been unmade for long enough to say so */
	} route[N_JACK_ROUTES][2];
	struct connection *made; /* a list of those that Earshot made, and so may take away */
	bool awaits_connection;  /* one of them does not show yet */
	bool lacks_speakers, follows_speakers, lacks_ring;
	bool is_patching_unsettled;
	int64_t retry_ns;

	/* Written by JACK's notification thread, and read up to n_noticed by the JACK worker. */
	_Atomic jack_port_id_t appeared[APPEARED_MAX];
	atomic_size_t n_appeared;
	atomic_bool has_lost_connection, has_new_connection;
	size_t n_noticed;
};

/* After the client is closed. */
void jack_routes_destroy(struct jack_routes *routes);

/* Returns -EINVAL if there is such a port and that route cannot lead to it, or else 0. */
int jack_routes_check(const struct jack_routes *routes, int index, const char *peer, struct problem *problem);

/* Or NULL. */
const jack_port_t *jack_route_own_port(const struct jack_routes *routes, int index, int side);

/* NULL for what is not a bus. */
struct jack_patching *jack_route_patching(const struct jack_routes *routes, int index, int side);

bool jack_route_is_pulled(const struct jack_routes *routes, int index, int side);

/* By the port's own name, since peer may be an alias. */
bool jack_route_is_connected(const struct jack_routes *routes, const jack_port_t *own, const char *peer);

/* Takes away the connections that are unwanted, and forgets those that have gone: if one comes back, somebody
 * else has made it. */
void jack_route_review(struct jack_routes *routes);

/* Connects a side to its peer if it can, and notes how that went. */
void jack_route_try(struct jack_routes *routes, int index, int side);

/* Gives a side a new peer, or none if that is empty, and tries it. */
void jack_route_aim(struct jack_routes *routes, int index, int side, const char *peer);

/* Makes a pair's route afresh, and takes away the other connections that were made for it. */
void jack_route_replace(struct jack_routes *routes, int index, const char *const peer[2]);
