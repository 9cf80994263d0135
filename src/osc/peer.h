/* Somebody to send OSC to. */
#pragma once

#include "net/address.h"

#include <lo/lo.h>

struct osc_peer {
	int fd; /* borrowed */
	struct endpoint endpoint;
};

/* Frees the message, which may be NULL. Never waits: UDP promises nothing anyway. Returns 0 or -errno. */
int osc_peer_send(const struct osc_peer *peer, const char *address, lo_message message);

/* The most that one datagram to this peer should hold. */
size_t osc_peer_room(const struct osc_peer *peer);
