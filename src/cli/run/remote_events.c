#include "cli/run/remote_events.h"

#include "wire/batch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

/* READS_MAX empties full buffers, yet a flood cannot keep the link from its turn. */
enum { BACKLOG_MAX = 1 << 20, BUFFER_SIZE = 1 << 20, READS_MAX = 1024 };

static int open_socket(struct remote_events *events, struct problem *problem)
{
	struct endpoint local = { .v4 = { .sin_family = AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } },
		                  .size = sizeof(local.v4) };

	events->socket = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (events->socket < 0 || bind(events->socket, &local.any, local.size) ||
	    getsockname(events->socket, &local.any, &local.size))
		return problem_set(problem, -errno, "cannot open a loopback socket: %s", strerror(errno));
	setsockopt(events->socket, SOL_SOCKET, SO_RCVBUF, &(int){ BUFFER_SIZE }, sizeof(int));
	endpoint_format(&local, events->address);
	return 0;
}

int remote_events_open(struct remote_events *events, bool wants_socket, struct problem *problem)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC))
		return problem_set(problem, -errno, "cannot make a pipe: %s", strerror(errno));
	*events = (struct remote_events){ .stream = ends[0], .probes_end = ends[1], .socket = -1 };
	fcntl(events->stream, F_SETFL, O_NONBLOCK);
	return wants_socket ? open_socket(events, problem) : 0;
}

static void forward(struct link *link, struct text datagram)
{
	if (link->outgoing.length < BACKLOG_MAX)
		link_send(link, MESSAGE_DATAGRAM, datagram);
}

static void forward_whole_batches(struct queue *unread, struct link *link)
{
	for (;;) {
		const struct text text = queue_text(unread);
		struct bincode_reader reader = { (const uint8_t *)text.bytes, text.length, false };
		const uint32_t size = bincode_read_u32(&reader);
		const uint8_t *batch = bincode_take(&reader, size);

		/* Each batch is one write, so after a probe's stray output the next read starts afresh. */
		if (size > WIRE_DATAGRAM_MAX)
			queue_drop(unread, text.length);
		if (reader.failed || size > WIRE_DATAGRAM_MAX)
			return;
		forward(link, (struct text){ (const char *)batch, size });
		queue_drop(unread, sizeof(size) + size);
	}
}

void remote_events_forward(struct remote_events *events, struct link *link)
{
	static char bytes[WIRE_DATAGRAM_MAX];
	ssize_t size;

	for (int i = 0; i < READS_MAX && (size = read(events->stream, bytes, sizeof(bytes))) > 0; i++)
		if (!queue_add(&events->unread, (struct text){ bytes, (size_t)size }))
			forward_whole_batches(&events->unread, link);
	for (int i = 0; i < READS_MAX && (size = recv(events->socket, bytes, sizeof(bytes), 0)) >= 0; i++)
		forward(link, (struct text){ bytes, (size_t)size });
}

const char *remote_events_filter(void)
{
	static char filter[64];
	const char *connection = getenv("SSH_CONNECTION");
	char client_port[6], server_port[6];

	if (!connection || sscanf(connection, "%*s %5[0-9] %*s %5[0-9]", client_port, server_port) != 2)
		return NULL;
	snprintf(filter, sizeof(filter), "not (tcp port %s and tcp port %s)", client_port, server_port);
	return filter;
}
