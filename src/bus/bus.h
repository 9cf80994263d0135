/* A connection to NATS that mends itself, for batches in either direction. It says on standard error when it
 * is lost, refused or back. Credentials come from the environment: see earshot-nats(7). */
#pragma once

#include "bus/nodes.h"
#include "bus/settings.h"
#include "bus/subject.h"

struct bus_message {
	const uint8_t *bytes;
	size_t size;
	int64_t arrival_ns;
	bool is_stale; /* it may have waited for seconds, here or in NATS */
};

struct bus;

/* Finds what bus_open() would refuse, without the network. Returns 0 or -errno. */
int bus_check(const struct bus_settings *settings, struct problem *problem);

/* Borrows the settings' strings, and does not wait for NATS. Its threads take no signals but SIGURG, and
 * SIGPIPE is ignored from now on. Returns 0, or -errno for what trying again cannot mend, such as a missing
 * file. */
int bus_open(struct bus **out, const struct bus_settings *settings, struct problem *problem);

/* [any] */
bool bus_is_connected(struct bus *bus);

/* [any] When the connection last ended, or another node was last seen to have left the cluster, which takes
 * up to half a second. Messages may have gone missing then. 0 if neither has happened. */
int64_t bus_node_lost_ns(struct bus *bus);

/* [any] Sends a batch under its source's subject, within a millisecond or so. Nothing is kept for later:
 * without a connection it returns -ENOTCONN at once. A node that has stopped reading blocks one call for half
 * a second, and is then given up. */
int bus_publish(struct bus *bus, struct text source, const uint8_t *batch, size_t size);

/* [any] Waits until NATS has all that was published. Only needed before closing. Returns 0, -ENOTCONN or
 * -ETIMEDOUT. */
int bus_flush(struct bus *bus, int64_t patience_ns);

/* [one thread] Gives handle() each message that has arrived, and never waits for more. Call it every few
 * milliseconds. Returns how many messages found no room since the last call. */
uint64_t bus_receive(struct bus *bus, void (*handle)(void *context, const struct bus_message *message),
                     void *context);

/* bus may be NULL. */
void bus_close(struct bus *bus);
