/* A relay without its sockets: datagrams go to their source's proxy, and the proxies take turns, spread over
 * the interval. It reads no clock. */
#pragma once

#include "net/allow.h"
#include "probes/relay/proxy.h"

#define HUB_NEVER INT64_MAX

enum {
	HUB_INTERVAL_MIN_MS = 10,
	HUB_INTERVAL_MAX_MS = 1000,
	HUB_SOURCES_MAX = 16384,
	/* Past this many sources, */
	HUB_SOURCES_OPEN = 12288,
	/* only an address that has brought in fewer than this gets another. */
	HUB_SOURCES_OF_HOST = 64,
};

struct hub_settings {
	int64_t interval_ns;
	struct allow allow;
	struct relay_output output;
	const char *totals_name; /* or NULL, to forward every source by name */
	uint64_t seed;           /* sender ids come from it */
};

struct hub *hub_new(const struct hub_settings *settings);
void hub_free(struct hub *hub);

void hub_take(struct hub *hub, const uint8_t *datagram, size_t size, const struct endpoint *from,
              int64_t now_ns);

/* Gives their turn to the sources that are due. Returns when to call again, which is HUB_NEVER while there
 * are none, and has passed if it is catching up. */
int64_t hub_turn(struct hub *hub, int64_t now_ns);

/* Forwards what is left of a few sources, says goodbye, and forgets them. Returns whether there are more. */
bool hub_finish_some(struct hub *hub, int64_t now_ns);

const struct relay_counts *hub_counts(const struct hub *hub);

/* Who last sent this relay what it had already forwarded, or NULL. */
const struct endpoint *hub_looped_from(const struct hub *hub);

size_t hub_n_sources(const struct hub *hub);
size_t hub_n_types(const struct hub *hub);
