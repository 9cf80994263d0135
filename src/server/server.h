/* The live server: listens, plays, and takes orders. Its caller's thread is the control thread. */
#pragma once

#include "bus/bus.h"
#include "net/allow.h"
#include "net/listener.h"
#include "server/control/nsm.h"
#include "server/output/jack_output.h"

struct server_settings {
	struct address events, osc, composer, statsd;
	bool has_composer, has_statsd;
	struct bus_settings nats; /* unused without a URL */
	struct allow allow_events, allow_osc;
	uint16_t reply_port; /* or 0 */
	int64_t delay_ns;
	const char *wav;       /* play into this file, and not through JACK */
	const char *recording; /* or NULL */
	bool replaces_recording;
	struct jack_settings jack;
	bool is_quiet;
	int lifeline_fd;         /* when this reaches its end, play out and stop; or -1 */
	const char *preset;      /* the name or path that it came from, or NULL for the default */
	const char *const *maps; /* the rules to add when it is reloaded */
	size_t n_maps;
	const struct nsm *nsm; /* or NULL. In a session, a port that is taken gives way to another */
};

struct server;

/* Owns the preset, even if it fails, and borrows the settings. Blocks the signals that stop the server.
 * Returns 0, -EADDRINUSE for a port, -ENODEV without JACK, or another -errno. */
int server_start(struct server **out, struct preset *preset, const struct server_settings *settings,
                 struct problem *problem);

const struct endpoint *server_events_endpoint(const struct server *server);
const struct endpoint *server_osc_endpoint(const struct server *server);

/* Serves until it is told to stop or fails, then frees the server. Returns 0 or -errno. */
int server_run(struct server *server, struct problem *problem);
