/* Collects events at the far end of "earshot run --via", and puts them on the link as they come. */
#pragma once

#include "cli/run/link.h"
#include "net/address.h"

struct far_events {
	int stream, probes_end; /* a pipe that the probes share, as their "--server -" */
	int socket;             /* on loopback, for what the command sends itself; or -1 */
	char address[ENDPOINT_TEXT_SIZE];
	struct queue unread;
};

/* Returns 0 or -errno. */
int far_events_open(struct far_events *events, bool wants_socket, struct problem *problem);

/* Never blocks: while the link is behind, batches are dropped, and the server counts them as lost. */
void far_events_forward(struct far_events *events, struct link *link);

/* A filter that keeps earshot-net from local the ssh connection that carries its batches, or NULL. */
const char *far_events_filter(void);
