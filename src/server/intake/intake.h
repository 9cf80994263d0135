/* From a datagram of events to cues: checks it, counts it and gives it its time. No I/O. */
#pragma once

#include "net/address.h"
#include "server/state/server_state.h"

/* A listener takes one. */
enum format { FORMAT_EARSHOT, FORMAT_COMPOSER, FORMAT_STATSD, N_FORMATS };

struct datagram {
	const uint8_t *bytes;
	size_t size;
	const struct endpoint
		*from; /* NULL from NATS, which has its own permissions and carries only batches */
	int64_t arrival_ns;
	enum format format;
	bool is_stale; /* a batch from a backlog: counted, but neither played nor a guide to its sender's
	                  clock */
};

/* [receiver] With the state locked. server_state_flush() is the caller's to do. */
void intake_datagram(struct server_state *state, const struct datagram *datagram, int64_t now_ns);

/* Its parts for other tools' formats. They return whether the datagram was valid. */
bool intake_composer(struct server_state *state, const struct datagram *datagram, int64_t now_ns);
bool intake_statsd(struct server_state *state, const struct datagram *datagram, int64_t now_ns);
