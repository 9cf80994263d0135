/* The sockets of one ADDR: loopback has one for IPv4 and one for IPv6. They never block. */
#pragma once

#include "net/address.h"

enum { LISTENER_SOCKETS_MAX = 2 };

struct listener {
	int n_sockets;
	int fd[LISTENER_SOCKETS_MAX];
	struct endpoint endpoint; /* the first socket's, with its real port */
};

/* For UDP. purpose is for the message: "events". Returns 0, or -errno with nothing open. */
int listener_open(struct listener *listener, const struct address *address, const char *purpose,
                  struct problem *problem);

/* The same for TCP. */
int listener_open_stream(struct listener *listener, const struct address *address, const char *purpose,
                         struct problem *problem);

/* For UDP, and a port that is taken gives way to the next free one in steps of two: 7440, 7442 and so on. */
int listener_open_near(struct listener *listener, const struct address *address, const char *purpose,
                       struct problem *problem);
void listener_close(struct listener *listener);

/* Whether what is sent there would arrive here. */
bool listener_is_at(const struct listener *listener, const struct endpoint *endpoint);
