/* Asks a server things over OSC. */
#pragma once

#include "osc/message.h"
#include "osc/peer.h"
#include "wire/batch.h"

struct osc_client {
	struct osc_peer server;
	struct problem warning; /* about the latest order, which was obeyed all the same; or empty */
	_Alignas(8) uint8_t bytes[WIRE_DATAGRAM_MAX];
};

/* All of these return 0 or -errno: -ECONNREFUSED if no server answers, and -EPERM if it refuses. */
int osc_client_open(struct osc_client *client, const struct address *address, struct problem *problem);
void osc_client_close(struct osc_client *client);

/* Sends a question, again if need be, and frees it. The answer has the same address, lasts until the next
 * call, and is the caller's to release. If the question starts with a number, so does its answer. */
int osc_client_ask(struct osc_client *client, const char *address, lo_message question,
                   struct osc_message *answer, struct problem *problem);

/* Sends an order once, frees it, and waits until it has been obeyed. */
int osc_client_order(struct osc_client *client, const char *address, lo_message order,
                     struct problem *problem);
