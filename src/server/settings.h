/* What the command line asks of a server. */
#pragma once

#include "base/clock.h"
#include "bus/bus.h"
#include "net/address.h"
#include "net/allow.h"
#include "server/control/nsm.h"
#include "server/output/jack_output.h"
#include "server/web/web_settings.h"

/* Unless told otherwise, a sender's delay may grow by this much. */
#define DELAY_GROWTH_NS (250 * NS_PER_MS)

enum { DELAY_MAX_UNSET = -1 };

struct server_settings {
	struct address events, osc, composer, statsd;
	bool has_composer, has_statsd;
	uint16_t reply_port;      /* or 0 */
	struct bus_settings nats; /* unused without a URL */
	struct allow allow_events, allow_osc;
	int64_t delay_ns;
	int64_t delay_max_ns; /* or DELAY_MAX_UNSET */
	const char *wav;      /* play into this file, and not through JACK */
	unsigned n_speakers;  /* in a ring, or 0 */
	bool keeps_own_time;  /* there is no JACK, and no file either: only browsers hear it */
	bool replaces_recording;
	const char *recording; /* or NULL */
	size_t memory_size;    /* for the last hour's events, or 0 */
	struct jack_settings jack;
	struct web_settings web;
	bool is_quiet;
	int lifeline_fd;         /* when this reaches its end, play out and stop; or -1 */
	const char *preset;      /* the name or path that it came from, or NULL for the default */
	const char *const *maps; /* the rules to add when it is reloaded */
	size_t n_maps;
	const struct nsm *nsm; /* or NULL. In a session, a port that is taken gives way to another */
};
