/* The latest batches that a relay has sent, kept so that they can go again when a NATS node has failed with
 * some on their way. The server knows those that it already has by their sequence numbers. No I/O. */
#pragma once

#include "probes/relay/proxy.h"

#define RESEND_KEEP_NS (4 * NS_PER_S)

enum { RESEND_BATCHES_MAX = 1024, RESEND_BYTES_MAX = 4 << 20 };

/* Starts as zeros. */
struct resend {
	size_t oldest, length, n_bytes;
	struct kept_batch *ring[RESEND_BATCHES_MAX];
};

/* The batch must leave a datagram room for WIRE_RESENT_SIZE. Past a limit, the oldest make way. */
void resend_keep(struct resend *resend, const uint8_t *batch, size_t size, int64_t now_ns);

/* Sends them in their first order, marked with their age, and keeps them. Returns how many. */
size_t resend_all(struct resend *resend, const struct relay_output *output, int64_t now_ns);

void resend_release(struct resend *resend);
