/* One connection to one node, from dialling to hanging up.
 *
 * libnats's own reconnecting is off: it keeps a backlog, gives up on a wrong password, and does not say why
 * an attempt failed. */
#pragma once

#include "bus/bus.h"
#include "bus/libnats.h"

struct line {
	natsConnection *connection; /* or NULL */
	natsSubscription *subscription[BUS_SUBJECTS_MAX];
	size_t n_subscriptions;
};

struct line_target {
	struct address address;
	const char *tls_name; /* what its certificate must be for */
	bool wants_tls, is_discovered;
};

/* Finds what is wrong with the environment, without the network. Returns 0 or -errno. */
int line_check(const struct line_target *target, struct problem *problem);

/* Blocks for seconds if the node is silent. Returns 0, or -ETIMEDOUT, -EACCES for credentials, -EPROTO for
 * TLS, -ECONNREFUSED if nothing listens, or another -errno. */
int line_open(struct line *line, const struct line_target *target, const struct bus_settings *settings,
              struct problem *problem);

/* Waits for the node to answer, which it does after all that either side has sent so far. Returns 0,
 * -ETIMEDOUT or -ENOTCONN. */
int line_ping(const struct line *line, int64_t patience_ns);

/* Whether the node has forbidden a subject. */
bool line_is_forbidden(const struct line *line);

/* The cluster's other nodes, as this one has announced them. Returns whether it filled nodes. */
bool line_discover(const struct line *line, struct bus_nodes *nodes);

void line_close(struct line *line);
