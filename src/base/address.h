/* ADDR on a command line: [HOST:]PORT or HOST, with [::1]:7440 for IPv6. */
#pragma once

#include "base/problem.h"

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>

enum { EVENTS_PORT = 7440, OSC_PORT = 7441, ENDPOINT_TEXT_SIZE = INET6_ADDRSTRLEN + sizeof("[]:65535") };

struct address {
	char host[256]; /* empty for loopback */
	uint16_t port;  /* 0 lets a listener take any free one */
};

/* An address that has been looked up. */
struct endpoint {
	union {
		struct sockaddr any;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
	};
	socklen_t size;
};

/* Returns 0 or -EINVAL. */
int address_parse(struct address *address, const char *string, uint16_t default_port,
                  struct problem *problem);

/* Fills up to capacity endpoints, IPv4 first, and returns how many, or -EHOSTUNREACH. May block on DNS. */
int address_resolve(const struct address *address, struct endpoint *endpoints, int capacity,
                    struct problem *problem);

bool endpoint_is_loopback(const struct endpoint *endpoint);
/* Whether nothing has this local UDP address. Asks the kernel: a datagram would show in a server's counters.
 */
bool endpoint_is_vacant(const struct endpoint *local);
bool endpoint_same_host(const struct endpoint *a, const struct endpoint *b);
uint16_t endpoint_port(const struct endpoint *endpoint);
void endpoint_set_port(struct endpoint *endpoint, uint16_t port);

/* "::1" and "[::1]:7440". Both return out. An IPv4 peer of an IPv6 socket is shown as IPv4. */
char *endpoint_format_host(const struct endpoint *endpoint, char out[ENDPOINT_TEXT_SIZE]);
char *endpoint_format(const struct endpoint *endpoint, char out[ENDPOINT_TEXT_SIZE]);
