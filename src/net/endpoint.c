#include "net/endpoint.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* NULL for a true IPv6 address. */
static const uint8_t *ipv4_bytes(const struct endpoint *endpoint)
{
	if (endpoint->any.sa_family == AF_INET)
		return (const uint8_t *)&endpoint->v4.sin_addr;
	return IN6_IS_ADDR_V4MAPPED(&endpoint->v6.sin6_addr) ? endpoint->v6.sin6_addr.s6_addr + 12 : NULL;
}

bool endpoint_is_loopback(const struct endpoint *endpoint)
{
	const uint8_t *ipv4 = ipv4_bytes(endpoint);

	return ipv4 ? ipv4[0] == IN_LOOPBACKNET : IN6_IS_ADDR_LOOPBACK(&endpoint->v6.sin6_addr);
}

bool endpoint_is_vacant(const struct endpoint *local)
{
	const int fd = socket(local->any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return false;

	const bool vacant = !bind(fd, &local->any, local->size);

	close(fd);
	return vacant;
}

bool endpoint_same_host(const struct endpoint *a, const struct endpoint *b)
{
	const uint8_t *a4 = ipv4_bytes(a);
	const uint8_t *b4 = ipv4_bytes(b);

	if (a4 || b4)
		return a4 && b4 && !memcmp(a4, b4, sizeof(struct in_addr));
	return IN6_ARE_ADDR_EQUAL(&a->v6.sin6_addr, &b->v6.sin6_addr);
}

uint16_t endpoint_port(const struct endpoint *endpoint)
{
	return ntohs(endpoint->any.sa_family == AF_INET ? endpoint->v4.sin_port : endpoint->v6.sin6_port);
}

void endpoint_set_port(struct endpoint *endpoint, uint16_t port)
{
	if (endpoint->any.sa_family == AF_INET)
		endpoint->v4.sin_port = htons(port);
	else
		endpoint->v6.sin6_port = htons(port);
}

char *endpoint_format_host(const struct endpoint *endpoint, char out[ENDPOINT_TEXT_SIZE])
{
	const uint8_t *ipv4 = ipv4_bytes(endpoint);

	if (ipv4)
		inet_ntop(AF_INET, ipv4, out, INET6_ADDRSTRLEN);
	else
		inet_ntop(AF_INET6, &endpoint->v6.sin6_addr, out, INET6_ADDRSTRLEN);
	return out;
}

char *endpoint_format(const struct endpoint *endpoint, char out[ENDPOINT_TEXT_SIZE])
{
	char host[ENDPOINT_TEXT_SIZE];

	snprintf(out, ENDPOINT_TEXT_SIZE, ipv4_bytes(endpoint) ? "%.45s:%hu" : "[%.45s]:%hu",
	         endpoint_format_host(endpoint, host), endpoint_port(endpoint));
	return out;
}
