/* The relay's listening sockets, read many datagrams at a time. */
#pragma once

#include "net/listener.h"
#include "probes/relay/hub.h"

enum { INLET_DATAGRAMS_AT_ONCE = 64 };

/* Starts as zeros. It is large, but pages that no datagram reaches are never touched. */
struct inlet {
	struct listener listener;
	struct mmsghdr message[INLET_DATAGRAMS_AT_ONCE];
	struct iovec part[INLET_DATAGRAMS_AT_ONCE];
	struct endpoint from[INLET_DATAGRAMS_AT_ONCE];
	/* One byte more shows a datagram to be too long. */
	uint8_t bytes[INLET_DATAGRAMS_AT_ONCE][WIRE_DATAGRAM_MAX + 1];
};

/* Returns 0 or -errno. */
int inlet_open(struct inlet *inlet, const struct address *address, struct problem *problem);

/* Gives the hub what waits at one of the listener's sockets, up to INLET_DATAGRAMS_AT_ONCE. Returns how many.
 */
int inlet_read(struct inlet *inlet, int socket, struct hub *hub);

/* Whether what is sent there would arrive here. */
bool inlet_is_at(const struct inlet *inlet, const struct endpoint *endpoint);

/* The datagrams that the kernel had no room for. */
uint64_t inlet_kernel_drops(const struct inlet *inlet);
