/* The UDP sockets of one ADDR: loopback has one for IPv4 and one for IPv6. They never block. */
#pragma once

#include "net/address.h"

enum { LISTENER_SOCKETS_MAX = 2 };

struct listener {
	int n_sockets;
	int fd[LISTENER_SOCKETS_MAX];
	struct endpoint endpoint; /* the first socket's, with its real port */
};

/* purpose is for the message: "events". Returns 0, or -errno with nothing open. */
int listener_open(struct listener *listener, const struct address *address, const char *purpose,
                  struct problem *problem);

/* The same, but a port that is taken gives way to the next free one in steps of two: 7440, 7442 and so on. */
int listener_open_near(struct listener *listener, const struct address *address, const char *purpose,
                       struct problem *problem);
void listener_close(struct listener *listener);

/* How many datagrams the kernel has had no room for at one of those sockets, or fallback if it won't say. */
uint32_t listener_drops(int fd, uint32_t fallback);
