#include "net/listener.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

/* The kernel grants as much of it as net.core.rmem_max allows. */
enum { RECEIVE_BUFFER_SIZE = 8 << 20, ANY_PORT_TRIES = 8, NEAR_PORT_TRIES = 64 };

static int open_socket(struct endpoint *endpoint, int type)
{
	const int fd = socket(endpoint->any.sa_family, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0)
		return -errno;
	if (type == SOCK_STREAM) {
		setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
	} else {
		setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &(int){ RECEIVE_BUFFER_SIZE }, sizeof(int));
		setsockopt(fd, SOL_SOCKET, SO_TIMESTAMPNS, &(int){ 1 }, sizeof(int));
	}
	if (bind(fd, &endpoint->any, endpoint->size) || getsockname(fd, &endpoint->any, &endpoint->size) ||
	    (type == SOCK_STREAM && listen(fd, SOMAXCONN))) {
		const int error = -errno;

		close(fd);
		return error;
	}
	return fd;
}

static int open_sockets(struct listener *listener, const struct endpoint *endpoints, int n_endpoints,
                        int type)
{
	int error = 0;

	for (int i = 0; i < n_endpoints; i++) {
		struct endpoint endpoint = endpoints[i];

		if (listener->n_sockets)
			endpoint_set_port(&endpoint, endpoint_port(&listener->endpoint));

		const int fd = open_socket(&endpoint, type);

		if (fd >= 0) {
			if (!listener->n_sockets)
				listener->endpoint = endpoint;
			listener->fd[listener->n_sockets++] = fd;
			continue;
		}
		error = fd;
		/* One family is enough on a host that lacks the other. */
		if (error != -EAFNOSUPPORT && error != -EADDRNOTAVAIL)
			listener_close(listener);
		if (error == -EADDRINUSE)
			break;
	}
	return listener->n_sockets ? 0 : error;
}

static int open_of_type(struct listener *listener, const struct address *address, int type,
                        const char *purpose, struct problem *problem)
{
	struct endpoint endpoints[LISTENER_SOCKETS_MAX];
	const int n_endpoints = address_resolve(address, endpoints, LISTENER_SOCKETS_MAX, problem);
	char name[ENDPOINT_TEXT_SIZE];
	int error = -EADDRINUSE;

	*listener = (struct listener){ 0 };
	if (n_endpoints < 0)
		return n_endpoints;
	/* The port that is free for IPv4 may be taken for IPv6. */
	for (int tries = address->port ? 1 : ANY_PORT_TRIES; tries && error == -EADDRINUSE; tries--)
		error = open_sockets(listener, endpoints, n_endpoints, type);
	if (!error)
		return 0;
	return problem_set(problem, error, "cannot listen for %s on %s: %s", purpose,
	                   endpoint_format(&endpoints[0], name),
	                   error == -EADDRINUSE ? "the port is in use (by another earshot?)"
	                                        : strerror(-error));
}

int listener_open(struct listener *listener, const struct address *address, const char *purpose,
                  struct problem *problem)
{
	return open_of_type(listener, address, SOCK_DGRAM, purpose, problem);
}

int listener_open_stream(struct listener *listener, const struct address *address, const char *purpose,
                         struct problem *problem)
{
	return open_of_type(listener, address, SOCK_STREAM, purpose, problem);
}

int listener_open_near(struct listener *listener, const struct address *address, const char *purpose,
                       struct problem *problem)
{
	struct address near = *address;
	int error = listener_open(listener, &near, purpose, problem);

	for (int i = 1; error == -EADDRINUSE && i < NEAR_PORT_TRIES && near.port < UINT16_MAX - 1; i++) {
		near.port += 2;
		error = listener_open(listener, &near, purpose, problem);
	}
	return error;
}

void listener_close(struct listener *listener)
{
	while (listener->n_sockets)
		close(listener->fd[--listener->n_sockets]);
}

static bool is_wildcard(const struct endpoint *endpoint)
{
	static const struct endpoint any_v4 = { .v4.sin_family = AF_INET };
	static const struct endpoint any_v6 = { .v6.sin6_family = AF_INET6 };

	return endpoint_same_host(endpoint, &any_v4) || endpoint_same_host(endpoint, &any_v6);
}

static bool is_local(struct endpoint endpoint)
{
	endpoint_set_port(&endpoint, 0);
	return endpoint_is_vacant(&endpoint);
}

static bool reaches(const struct endpoint *to, const struct endpoint *bound)
{
	if (endpoint_port(to) != endpoint_port(bound))
		return false;
	/* To send to the wildcard is to send to loopback. */
	if (is_wildcard(to) && endpoint_is_loopback(bound))
		return true;
	return is_wildcard(bound) ? is_local(*to) : endpoint_same_host(to, bound);
}

bool listener_is_at(const struct listener *listener, const struct endpoint *endpoint)
{
	for (int i = 0; i < listener->n_sockets; i++) {
		struct endpoint bound = { .size = sizeof(bound.v6) };

		if (!getsockname(listener->fd[i], &bound.any, &bound.size) && reaches(endpoint, &bound))
			return true;
	}
	return false;
}
