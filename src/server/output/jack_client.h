/* One connection to a JACK server, from opening to closing, and its callbacks. */
#pragma once

#include "server/output/jack_routes.h"
#include "server/play/live_engine.h"

enum { CLIENT_NAME_MAX = 63 };

struct jack_client_spec {
	struct live_engine *live;
	int64_t delay_ns;
	char name[CLIENT_NAME_MAX + 1];
	bool is_name_exact;
	bool connects;                  /* to the speakers */
	struct jack_patching *patching; /* for each side of each bus */
};

struct jack_client {
	struct live_engine *live;
	int64_t delay_ns;
	jack_client_t *handle;
	int doubt_ticks;                /* of the transport */
	char name[CLIENT_NAME_MAX + 1]; /* as JACK has given it */
	struct jack_ports ports;
	struct jack_routes routes;
	atomic_bool is_paused;           /* the callback then leaves the engine alone */
	_Atomic int64_t period_began_ns; /* written by the process callback */

	/* Written by JACK's notification thread. */
	_Atomic jack_nframes_t sample_rate;
	atomic_bool is_shut_down;
};

/* [control] A client that is paused and not yet open, or NULL without memory. Free it once it has left. */
struct jack_client *jack_client_create(const struct jack_client_spec *spec);

/* [jack] Makes its ports and connections. Returns 0; or, having closed it, -ENODEV without a server or
 * -errno. */
int jack_client_join(struct jack_client *client, const struct jack_client_spec *spec,
                     const struct stems *stems, struct problem *problem);

/* [jack] Keeps the latency, the routes and the ports of effects that have gone up to date. */
void jack_client_follow(struct jack_client *client, const struct stems *stems);

/* [jack] Ends its notes, pauses it and closes it. */
void jack_client_leave(struct jack_client *client);

/* [control] Once it has joined: plays the live engine, which it opens at first and for each new sample rate.
 * Makes no call to JACK. Returns 0, or -errno if it can play no longer. */
int jack_client_play(struct jack_client *client, const struct preset *preset, struct problem *problem);

/* [any] Returns once the process callback leaves the engine alone. */
void jack_client_pause(struct jack_client *client);
