/* An address that has been looked up: IPv4 or IPv6, and a UDP port. */
#pragma once

#include <netinet/in.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/socket.h>

enum { ENDPOINT_TEXT_SIZE = INET6_ADDRSTRLEN + sizeof("[]:65535") };

struct endpoint {
	union {
		struct sockaddr any;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
	};
	socklen_t size;
};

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
