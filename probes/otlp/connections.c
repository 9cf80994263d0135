#include "probes/otlp/connections.h"

#include "base/clock.h"
#include "probes/otlp/grpc.h"
#include "probes/otlp/http.h"

#include <errno.h>
#include <microhttpd.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/queue.h>
#include <unistd.h>

/* Metrics come once a minute, and their connection should last from one time to the next. */
enum { IDLE_S = 90, CONNECTIONS_MAX = 8192, EVENTS_MAX = 64, READ_SIZE = 64 << 10 };

#define HTTP2_START "PRI"

/* A listening socket, a client that has yet to show its protocol, or a client of gRPC. */
struct connection {
	TAILQ_ENTRY(connection) link;
	int fd;
	struct endpoint peer;
	struct grpc *grpc;
	int64_t heard_ns;
	uint32_t watched;
	bool is_listening;
};

TAILQ_HEAD(connection_list, connection);

struct connections {
	struct request_handler *handler;
	struct MHD_Daemon *http;
	int epoll;
	struct connection_list listening, clients; /* the longest silent first */
	size_t n_clients;
	bool has_backlog; /* accept() has failed, so no edge may come for those who wait */
};

static int watch(const struct connections *connections, struct connection *connection, uint32_t events)
{
	const int operation = connection->watched ? EPOLL_CTL_MOD : EPOLL_CTL_ADD;
	struct epoll_event event = { events, { .ptr = connection } };

	if (events != connection->watched && epoll_ctl(connections->epoll, operation, connection->fd, &event))
		return -errno;
	connection->watched = events;
	return 0;
}

/* Returns its socket. */
static int forget(struct connections *connections, struct connection *client)
{
	const int fd = client->fd;

	epoll_ctl(connections->epoll, EPOLL_CTL_DEL, fd, NULL);
	TAILQ_REMOVE(&connections->clients, client, link);
	connections->n_clients--;
	grpc_free(client->grpc);
	free(client);
	return fd;
}

struct connections *connections_new(struct request_handler *handler)
{
	struct connections *connections = calloc(1, sizeof(*connections));

	if (!connections)
		return NULL;
	TAILQ_INIT(&connections->listening);
	TAILQ_INIT(&connections->clients);
	connections->handler = handler;
	connections->epoll = epoll_create1(EPOLL_CLOEXEC);
	connections->http = http_start(handler, CONNECTIONS_MAX, IDLE_S);
	if (connections->http &&
	    !epoll_ctl(connections->epoll, EPOLL_CTL_ADD,
	               MHD_get_daemon_info(connections->http, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd,
	               &(struct epoll_event){ .events = EPOLLIN }))
		return connections;
	connections_free(connections);
	return NULL;
}

static void close_silent_since(struct connections *connections, int64_t since_ns)
{
	for (struct connection *client = TAILQ_FIRST(&connections->clients), *next;
	     client && (client->heard_ns <= since_ns || connections->n_clients > CONNECTIONS_MAX);
	     client = next) {
		next = TAILQ_NEXT(client, link);
		close(forget(connections, client));
	}
}

void connections_free(struct connections *connections)
{
	if (!connections)
		return;
	close_silent_since(connections, INT64_MAX);
	for (struct connection *listening = TAILQ_FIRST(&connections->listening), *next; listening;
	     listening = next) {
		next = TAILQ_NEXT(listening, link);
		free(listening);
	}
	if (connections->http)
		MHD_stop_daemon(connections->http);
	if (connections->epoll >= 0)
		close(connections->epoll);
	free(connections);
}

int connections_listen(struct connections *connections, const struct listener *listener)
{
	int error = 0;

	for (int i = 0; !error && i < listener->n_sockets; i++) {
		struct connection *listening = malloc(sizeof(*listening));

		if (!listening)
			return -ENOMEM;
		*listening = (struct connection){ .fd = listener->fd[i], .is_listening = true };
		TAILQ_INSERT_TAIL(&connections->listening, listening, link);
		error = watch(connections, listening, EPOLLIN | EPOLLET);
	}
	return error;
}

int connections_fd(const struct connections *connections)
{
	return connections->epoll;
}

static void accept_clients(struct connections *connections, int listening, int64_t now_ns)
{
	for (int i = 0; i < EVENTS_MAX; i++) {
		struct endpoint peer = { .size = sizeof(peer.v6) };
		const int fd = accept4(listening, &peer.any, &peer.size, SOCK_CLOEXEC | SOCK_NONBLOCK);

		if (fd < 0) {
			connections->has_backlog |= errno != EAGAIN;
			return;
		}

		struct connection *client = malloc(sizeof(*client));

		if (!client) {
			close(fd);
			break;
		}
		*client = (struct connection){ .fd = fd, .peer = peer, .heard_ns = now_ns };
		TAILQ_INSERT_TAIL(&connections->clients, client, link);
		connections->n_clients++;
		setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
		/* By edge, since its first bytes are only peeked at, and may be too few. */
		if (watch(connections, client, EPOLLIN | EPOLLET))
			close(forget(connections, client));
	}
	connections->has_backlog = true;
}

static ssize_t write_to(void *context, const void *bytes, size_t length)
{
	const struct connection *client = context;
	const ssize_t n = send(client->fd, bytes, length, MSG_NOSIGNAL);

	return n < 0 && errno == EAGAIN ? 0 : n;
}

static void choose_protocol(struct connections *connections, struct connection *client)
{
	char start[sizeof(HTTP2_START) - 1];
	const ssize_t n = recv(client->fd, start, sizeof(start), MSG_PEEK);

	if (n < 0 && errno == EAGAIN)
		return;
	if (n <= 0) {
		close(forget(connections, client));
	} else if (memcmp(start, HTTP2_START, (size_t)n) != 0) {
		const struct endpoint peer = client->peer;

		/* It closes the socket if it fails. */
		MHD_add_connection(connections->http, forget(connections, client), &peer.any, peer.size);
	} else if (n == sizeof(start)) {
		client->grpc = grpc_new(connections->handler, write_to, client);
		if (!client->grpc || watch(connections, client, EPOLLIN))
			close(forget(connections, client));
	}
}

/* One read at a turn, so that a fast client leaves time for the others. */
static void serve_grpc(struct connections *connections, struct connection *client, int64_t now_ns)
{
	char bytes[READ_SIZE];
	const ssize_t n = recv(client->fd, bytes, sizeof(bytes), 0);

	if (!n || (n < 0 && errno != EAGAIN) || !grpc_exchange(client->grpc, bytes, (size_t)MAX(n, 0)) ||
	    watch(connections, client, grpc_wants_to_write(client->grpc) ? EPOLLIN | EPOLLOUT : EPOLLIN)) {
		close(forget(connections, client));
		return;
	}
	client->heard_ns = now_ns;
	TAILQ_REMOVE(&connections->clients, client, link);
	TAILQ_INSERT_TAIL(&connections->clients, client, link);
}

int64_t connections_serve(struct connections *connections, int64_t now_ns)
{
	struct epoll_event events[EVENTS_MAX];
	const int n_events = epoll_wait(connections->epoll, events, EVENTS_MAX, 0);
	bool may_accept = connections->has_backlog;
	struct connection *connection;
	MHD_UNSIGNED_LONG_LONG wait_ms = 1000;

	for (int i = 0; i < n_events; i++) {
		connection = events[i].data.ptr;
		if (!connection)
			continue; /* the HTTP server's */
		if (connection->is_listening)
			may_accept = true;
		else if (connection->grpc)
			serve_grpc(connections, connection, now_ns);
		else
			choose_protocol(connections, connection);
	}
	connections->has_backlog = false;
	if (may_accept)
		TAILQ_FOREACH(connection, &connections->listening, link)
	accept_clients(connections, connection->fd, now_ns);
	close_silent_since(connections, now_ns - IDLE_S * NS_PER_S);
	MHD_run(connections->http);
	MHD_get_timeout(connections->http, &wait_ms);
	return now_ns + (int64_t)MIN(wait_ms, connections->has_backlog ? 5U : 1000U) * NS_PER_MS;
}
