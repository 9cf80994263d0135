/* The connections that Earshot makes: each effect's route, and the master to the default output. Each is made
 * once for every time that its port appears, so one that the user pulls out stays out. */
#pragma once

#include "server/output/jack_ports.h"

enum { APPEARED_MAX = 256 };

/* Starts as zeros, but for the first two. It lasts as long as one JACK client. */
struct jack_routes {
	const struct jack_ports *ports;
	bool wants_speakers;

	struct route {
		char peer[ROUTE_MAX + 1];
		bool is_due; /* still to be connected */
		enum route_state { ROUTE_MADE, ROUTE_ASKED, ROUTE_NO_PORT, ROUTE_REFUSED } state, reported;
		int64_t report_ns; /* when it will have been unmade for long enough to say so */
	} route[N_PAIRS][2];
	struct connection *made; /* a list of those that Earshot made, and so may take away */
	bool awaits_connection;  /* one of them does not show yet */
	bool lacks_speakers;
	int64_t retry_ns;

	/* Written by JACK's notification thread, and read up to n_noticed by the JACK worker. */
	_Atomic jack_port_id_t appeared[APPEARED_MAX];
	atomic_size_t n_appeared;
	atomic_bool has_lost_connection;
	size_t n_noticed;
};

/* [jack] All of these. The first comes before the client is activated, the last after it is closed. */
void jack_routes_listen(struct jack_routes *routes);
void jack_routes_destroy(struct jack_routes *routes);

/* Makes the connections that are new, or whose ports have appeared, and reports those that it cannot make.
 * Takes away only those of a stem that is rerouted, and the master's when the default output changes. */
void jack_routes_follow(struct jack_routes *routes, const struct stems *stems);

/* Returns -ENOTCONN if a side of the effect's route is not connected, or else 0. */
int jack_routes_explain(const struct jack_routes *routes, int effect, struct problem *problem);

/* Returns -EINVAL if there is such a port and it takes no audio, or else 0. */
int jack_routes_check(const struct jack_routes *routes, const char *peer, struct problem *problem);
