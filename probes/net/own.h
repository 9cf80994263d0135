/* Tells Earshot's own packets from the rest. Hearing them would make more of them. */
#pragma once

#include "probes/net/packet.h"

enum { OWN_FRAGMENTED_MAX = 64 };

/* Starts zeroed. */
struct own {
	bool is_udp_port[UINT16_MAX + 1], is_tcp_port[UINT16_MAX + 1];
	uint16_t pipe_ports[2];                  /* the ends of a TCP connection that carries batches */
	uint64_t fragmented[OWN_FRAGMENTED_MAX]; /* hashes of the latest own datagrams that came in pieces */
	size_t n_fragmented;
};

/* Takes the pipe's ports from a value of $SSH_CONNECTION. Ignores anything else. */
void own_add_ssh_connection(struct own *own, const char *connection);

/* Batches and OSC on any port, whatever uses a listed port, their fragments, and ICMP errors about them. */
bool own_claims(struct own *own, const struct packet *packet);
