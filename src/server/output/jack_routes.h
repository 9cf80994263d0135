/* The connections that Earshot makes: the routes, and the master to the default output if it has none. Each
 * is made once for every time that its port appears, so one that the user pulls out stays out. */
#pragma once

#include "server/output/jack_ports.h"
#include "server/output/route_list.h"

enum { APPEARED_MAX = 256 };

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

/* [jack] All of these. The first comes before the client is activated, the last after it is closed. */
void jack_routes_listen(struct jack_routes *routes);
void jack_routes_destroy(struct jack_routes *routes);

/* Makes the connections that are new, or whose ports have appeared, and reports those that it cannot make.
 * Takes away only those of a stem that is rerouted, and a bus's when its route or the default output changes.
 */
void jack_routes_follow(struct jack_routes *routes, const struct stems *stems);

/* Returns -ENOTCONN if a side of that route is not connected, or else 0. */
int jack_routes_explain(const struct jack_routes *routes, const struct stems *stems, int index,
                        struct problem *problem);

/* Returns -EINVAL if there is such a port and that route cannot lead to it, or else 0. */
int jack_routes_check(const struct jack_routes *routes, int index, const char *peer, struct problem *problem);

void jack_routes_list(const struct jack_routes *routes, const struct stems *stems, struct route_list *list);
