/* Collects events at the far end of "earshot run --via", and puts them on the link as they come. */
#pragma once

#include "cli/run/link.h"
#include "net/address.h"

struct remote_events {
	int stream, probes_end; /* a pipe that the probes share, as their "--server -" */
	int socket;             /* on loopback, for what the command sends itself; or -1 */
	char address[ENDPOINT_TEXT_SIZE];
	struct queue unread;
};

/* Returns 0 or -errno. */
int remote_events_open(struct remote_events *events, bool wants_socket, struct problem *problem);

/* Never blocks: while the link is behind, batches are dropped, and the server counts them as lost. */
void remote_events_forward(struct remote_events *events, struct link *link);

/* A filter that keeps earshot-net from capturing the ssh connection that carries its batches, or NULL. */
const char *remote_events_filter(void);
