/* Turns packets into events. No I/O. */
#pragma once

#include "probes/net/flows.h"
#include "wire/events.h"

enum { TRAFFIC_LOCALS_MAX = 64 };

/* Starts zeroed, but for hear. */
struct traffic {
	void (*hear)(void *context, const struct single_event *event); /* still without a time */
	void *context;

	/* What tells sent from received on a link that does not say. Failing these, the opener sends. */
	struct host locals[TRAFFIC_LOCALS_MAX];
	size_t n_locals;
	uint8_t mac[MAC_SIZE];
	bool has_mac;

	struct flows flows;
};

/* Calls hear() with net.rx or net.tx, and then with whatever else the packet is. */
void traffic_take(struct traffic *traffic, const struct packet *packet);
