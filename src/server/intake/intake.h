/* The way from a datagram to the server's state, and what it remembers of the senders. No I/O. */
#pragma once

#include "net/allow.h"
#include "server/intake/formats.h"

/* The state's lock guards it. */
struct intake {
	struct server_state *state;
	struct allow allow; /* set before the receiver starts */
	struct admission_control admission;
	struct senders *senders;
	struct presence *presence;
	struct statsd_gauges gauges;
	uint64_t n_socket_drops; /* the overruns that may have been heartbeats */
	int64_t awake_ns;        /* when the server was last seen to be running, or 0 */
};

/* Borrows the state. The seed keeps a sender from choosing names that collide. NULL without memory. */
struct intake *intake_new(struct server_state *state, uint64_t seed);
void intake_free(struct intake *intake);

/* [receiver] With the state locked. */
void intake_datagram(struct intake *intake, const struct datagram *datagram, int64_t now_ns);

/* With the state locked: datagrams found no room in a socket, or messages in the NATS client. The second
 * drops every source's messages for a while, so it makes a gap. */
void intake_note_socket_drops(struct intake *intake, uint64_t n_drops, int64_t now_ns);
void intake_note_bus_drops(struct intake *intake, uint64_t n_drops, int64_t now_ns);

/* With the state locked, after a round of datagrams: sends on what has been merged and should wait no longer.
 * After the last round, nothing should. */
void intake_flush(struct intake *intake, int64_t now_ns);
void intake_flush_all(struct intake *intake, int64_t now_ns);

/* [control] Looks for sources that have fallen silent, flushes, and has the insight judge the time so far.
 * Takes the lock. */
void intake_tend(struct intake *intake, int64_t now_ns);
