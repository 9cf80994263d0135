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
	bool connects; /* to the speakers */
};

struct jack_client {
	struct live_engine *live;
	int64_t delay_ns;
	jack_client_t *handle;
	struct jack_ports ports;
	struct jack_routes routes;
	atomic_bool is_paused; /* written by the control thread; the callback then leaves the engine alone */

	/* Written by JACK's notification thread. */
	_Atomic jack_nframes_t sample_rate;
	atomic_bool is_freewheeling, is_shut_down;
};

/* [control] All of these. Opens the engine and plays it. Returns 0, -ENODEV without a server, or -errno. */
int jack_client_start(struct jack_client **out, const struct jack_client_spec *spec,
                      const struct preset *preset, struct problem *problem);

/* Keeps up with the server's sample rate and period. Returns 0, or -errno if it can play no longer. */
int jack_client_adapt(struct jack_client *client, const struct preset *preset, struct problem *problem);

/* Closes the live engine too. client may be NULL. */
void jack_client_stop(struct jack_client *client);
