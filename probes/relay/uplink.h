/* Where the relay's batches go: NATS, or a UDP address, many datagrams at a time. */
#pragma once

#include "bus/bus.h"
#include "net/address.h"
#include "probes/relay/resend.h"

enum { UPLINK_DATAGRAMS_AT_ONCE = 64 };

/* Starts as zeros. */
struct uplink {
	uint64_t n_sent, n_unsent, n_resent;
	int error;       /* of the latest send: 0 or -errno. The bus reports its own outages. */
	struct bus *bus; /* NULL for UDP */
	bool resends;    /* set before opening: the latest batches go again after a NATS node has failed */
	int64_t made_good_ns; /* the latest such failure that they went again for */
	struct resend resend;
	int fd;
	struct endpoint server;
	unsigned n_waiting;
	size_t n_bytes;
	struct mmsghdr message[UPLINK_DATAGRAMS_AT_ONCE];
	struct iovec part[UPLINK_DATAGRAMS_AT_ONCE];
	uint8_t bytes[2 * WIRE_DATAGRAM_MAX];
};

/* Sending never blocks, and is the same whether or not the server is there. Returns 0 or -errno. */
int uplink_open_udp(struct uplink *uplink, const struct endpoint *server, struct relay_output *output);

/* Waits a moment for the first connection, so that a NATS that is there misses nothing. Returns 0 or -errno.
 */
int uplink_open_nats(struct uplink *uplink, const char *url, struct relay_output *output,
                     struct problem *problem);

/* Sends what is waiting, or is due to go again. */
void uplink_flush(struct uplink *uplink);

void uplink_close(struct uplink *uplink);
