#include "lib/outlet.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

enum { STOPPING_PATIENCE_MS = 1000, REMOTE_SEND_BUFFER_SIZE = 1 << 20 };

const char *outlet_choose_server(const char *server)
{
	if (!server || !*server)
		server = secure_getenv("EARSHOT_SERVER");
	return server && *server ? server : "localhost";
}

int outlet_find_server(struct endpoint *endpoint, const char *server, struct problem *problem)
{
	struct address address;
	const int error = address_parse(&address, server, EVENTS_PORT, problem);

	if (error)
		return error;
	if (!address.port || *address.host == '-')
		return problem_set(problem, -EINVAL, "no server can be at \"%s\"", server);

	const int n_found = address_resolve(&address, endpoint, 1, problem);

	return MIN(n_found, 0);
}

/* In a program that has closed its standard streams, a socket must not take their place. */
static int open_socket(int family)
{
	const int fd = socket(family, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0)
		return -errno;
	if (fd > STDERR_FILENO)
		return fd;

	const int moved = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);

	close(fd);
	return moved < 0 ? -EMFILE : moved;
}

static int take_socket(struct outlet *outlet)
{
	const int fd = open_socket(outlet->server.any.sa_family);
	struct stat status;

	outlet->fd = -1;
	if (fd < 0)
		return fd;
	if (fstat(fd, &status))
		return -errno; /* closed already */
	/* A whole flush waits there for the network. */
	if (outlet->capacity == WIRE_DATAGRAM_REMOTE_MAX)
		setsockopt(fd, SOL_SOCKET, SO_SNDBUF, &(int){ REMOTE_SEND_BUFFER_SIZE }, sizeof(int));
	outlet->fd = fd;
	outlet->device = status.st_dev;
	outlet->inode = status.st_ino;
	return 0;
}

/* A daemon closes every descriptor, and its next file or connection gets the same number. */
static bool has_socket(const struct outlet *outlet)
{
	struct stat status;

	return outlet->fd >= 0 && !fstat(outlet->fd, &status) && status.st_dev == outlet->device &&
	       status.st_ino == outlet->inode;
}

int outlet_open_udp(struct outlet *outlet, const struct endpoint *server)
{
	outlet->capacity = endpoint_is_loopback(server) ? WIRE_DATAGRAM_MAX : WIRE_DATAGRAM_REMOTE_MAX;
	outlet->error = 0;
	outlet->is_stream = outlet->was_refused = false;
	outlet->server = *server;
	return take_socket(outlet);
}

/* An IPv6 socket takes both options, since its peer may be a mapped IPv4 address. */
static void set_error_reports(const struct outlet *outlet, int is_on)
{
	setsockopt(outlet->fd, IPPROTO_IP, IP_RECVERR, &is_on, sizeof(is_on));
	if (outlet->server.any.sa_family == AF_INET6)
		setsockopt(outlet->fd, IPPROTO_IPV6, IPV6_RECVERR, &is_on, sizeof(is_on));
}

void outlet_watch_for_refusal(const struct outlet *outlet)
{
	set_error_reports(outlet, true);
}

void outlet_open_stream(struct outlet *outlet, int fd, const volatile sig_atomic_t *is_stopping)
{
	outlet->fd = fd;
	/* A pipe takes this much in one piece, so several probes can share it. */
	outlet->capacity = PIPE_BUF - sizeof(outlet->length);
	outlet->error = 0;
	outlet->is_stream = true;
	outlet->is_stopping = is_stopping;
}

static int wait_for_reader(const struct outlet *outlet)
{
	struct pollfd writable = { .fd = outlet->fd, .events = POLLOUT };

	for (;;) {
		const int n_ready = poll(&writable, 1, STOPPING_PATIENCE_MS);

		if (n_ready > 0)
			return 0;
		if (n_ready < 0 && errno != EINTR)
			return -errno;
		if (!n_ready && *outlet->is_stopping)
			return -ETIMEDOUT;
	}
}

static int write_to_stream(struct outlet *outlet, size_t size)
{
	const size_t prefix = sizeof(outlet->length);

	bincode_write_u32(outlet->length, (uint32_t)size);
	for (size_t done = 0; done < prefix + size;) {
		const size_t of_prefix = MIN(done, prefix);
		const struct iovec rest[] = {
			{ outlet->length + of_prefix, prefix - of_prefix },
			{ outlet->datagram + (done - of_prefix), size - (done - of_prefix) },
		};
		const int error = wait_for_reader(outlet);

		if (error)
			return error;

		const ssize_t written = writev(outlet->fd, rest, COUNT_OF(rest));

		if (written < 0 && errno != EINTR && errno != EAGAIN)
			return -errno;
		done += (size_t)MAX(written, 0);
	}
	return 0;
}

/* The socket is not connected, or each refusal by an absent server would fail the next send. */
static int send_datagram(struct outlet *outlet, size_t size)
{
	const struct endpoint *to = &outlet->server;
	const int error = has_socket(outlet) ? 0 : take_socket(outlet);

	if (error)
		return error;
	return sendto(outlet->fd, outlet->datagram, size, MSG_NOSIGNAL, &to->any, to->size) < 0 ? -errno : 0;
}

/* A send that reports an earlier refusal has sent nothing, and the server may be there by now. */
static int send_past_refusal(struct outlet *outlet, size_t size)
{
	const int error = send_datagram(outlet, size);

	if (error != -ECONNREFUSED)
		return error;
	outlet->was_refused = true;
	set_error_reports(outlet, false);
	return send_datagram(outlet, size);
}

void outlet_send(struct outlet *outlet, size_t size)
{
	if (!outlet->is_stream)
		outlet->error = send_past_refusal(outlet, size);
	else if (!outlet->error)
		outlet->error = write_to_stream(outlet, size);
}

void outlet_close(struct outlet *outlet)
{
	if (!outlet->is_stream && has_socket(outlet))
		close(outlet->fd);
	outlet->fd = -1;
}
