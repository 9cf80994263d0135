/* One connection to one node, from dialling to hanging up.
 *
 * libnats's own reconnecting is off: it keeps a backlog, gives up on a wrong password, and does not say why
 * an attempt failed. */
#pragma once

#include "bus/libnats.h"
#include "bus/nodes.h"
#include "bus/settings.h"

struct connection {
	natsConnection *nats; /* or NULL */
	natsSubscription *subscription[BUS_SUBJECTS_MAX];
	size_t n_subscriptions;
};

struct connection_target {
	struct address address;
	const char *tls_name; /* what its certificate must be for */
	bool wants_tls, is_discovered;
};

/* Finds what is wrong with the environment, without the network. Returns 0 or -errno. */
int connection_check(const struct connection_target *target, struct problem *problem);

/* Blocks for seconds if the node is silent. Returns 0, or -ETIMEDOUT, -EACCES for credentials, -EPROTO for
 * TLS, -ECONNREFUSED if nothing listens, or another -errno. */
int connection_open(struct connection *connection, const struct connection_target *target,
                    const struct bus_settings *settings, struct problem *problem);

/* Waits for the node to answer, which it does after all that either side has sent so far. Returns 0,
 * -ETIMEDOUT or -ENOTCONN. */
int connection_ping(const struct connection *connection, int64_t patience_ns);

/* Whether the node has forbidden a subject. */
bool connection_is_forbidden(const struct connection *connection);

/* The cluster's other nodes, as this one has announced them. Returns whether it filled nodes. */
bool connection_discover(const struct connection *connection, struct bus_nodes *nodes);

void connection_close(struct connection *connection);
