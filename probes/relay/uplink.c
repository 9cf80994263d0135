#include "probes/relay/uplink.h"

#include <errno.h>
#include <unistd.h>

#define NATS_CONNECT_PATIENCE_NS (NS_PER_S / 2)
#define NATS_FLUSH_PATIENCE_NS (2 * NS_PER_S)
/* For the server to move to another node, if the one that failed was its own. */
#define RESEND_AFTER_NS (NS_PER_S / 2)

/* The kernel grants as much of it as net.core.wmem_max allows. */
enum { SEND_BUFFER_SIZE = 4 << 20 };

static void publish_again(void *bus, struct text source, const uint8_t *batch, size_t size)
{
	bus_publish(bus, source, batch, size);
}

/* After a longer outage the batches would be a backlog. */
static void resend_if_due(struct uplink *uplink)
{
	const struct relay_output output = { .send = publish_again, .context = uplink->bus };
	const int64_t lost_ns = bus_node_lost_ns(uplink->bus);
	const int64_t now_ns = clock_now_ns();

	if (lost_ns == uplink->made_good_ns || now_ns - lost_ns < RESEND_AFTER_NS ||
	    !bus_is_connected(uplink->bus))
		return;
	uplink->made_good_ns = lost_ns;
	if (now_ns - lost_ns < RESEND_KEEP_NS)
		uplink->n_resent += resend_all(&uplink->resend, &output, now_ns);
}

void uplink_flush(struct uplink *uplink)
{
	if (uplink->bus && uplink->resends)
		resend_if_due(uplink);
	for (unsigned done = 0; done < uplink->n_waiting;) {
		const int n_sent = sendmmsg(uplink->fd, uplink->message + done, uplink->n_waiting - done, 0);

		uplink->error = n_sent < 0 ? -errno : 0;
		uplink->n_unsent += n_sent <= 0;
		uplink->n_sent += (unsigned)MAX(n_sent, 0);
		done += (unsigned)MAX(n_sent, 1);
	}
	uplink->n_waiting = 0;
	uplink->n_bytes = 0;
}

static void send_udp(void *context, struct text source, const uint8_t *batch, size_t size)
{
	struct uplink *uplink = context;

	(void)source;
	if (uplink->n_waiting == UPLINK_DATAGRAMS_AT_ONCE || size > sizeof(uplink->bytes) - uplink->n_bytes)
		uplink_flush(uplink);

	struct iovec *part = &uplink->part[uplink->n_waiting];

	*part = (struct iovec){ memcpy(uplink->bytes + uplink->n_bytes, batch, size), size };
	uplink->n_bytes += size;
	/* The socket is not connected, or each refusal by an absent server would fail the next send. */
	uplink->message[uplink->n_waiting++].msg_hdr = (struct msghdr){
		.msg_name = &uplink->server.any,
		.msg_namelen = uplink->server.size,
		.msg_iov = part,
		.msg_iovlen = 1,
	};
}

int uplink_open_udp(struct uplink *uplink, const struct endpoint *server, struct relay_output *output)
{
	uplink->server = *server;
	uplink->fd = socket(server->any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (uplink->fd < 0)
		return -errno;
	setsockopt(uplink->fd, SOL_SOCKET, SO_SNDBUF, &(int){ SEND_BUFFER_SIZE }, sizeof(int));
	*output = (struct relay_output){
		.capacity = endpoint_is_loopback(server) ? WIRE_DATAGRAM_MAX : WIRE_DATAGRAM_REMOTE_MAX,
		.send = send_udp,
		.context = uplink,
	};
	return 0;
}

static void send_nats(void *context, struct text source, const uint8_t *batch, size_t size)
{
	struct uplink *uplink = context;
	const int error = bus_publish(uplink->bus, source, batch, size);

	uplink->n_sent += !error;
	uplink->n_unsent += error != 0;
	uplink->error = error == -ENOTCONN ? 0 : error;
	if (uplink->resends)
		resend_keep(&uplink->resend, batch, size, clock_now_ns());
}

int uplink_open_nats(struct uplink *uplink, const char *url, struct relay_output *output,
                     struct problem *problem)
{
	const int64_t until_ns = clock_now_ns() + NATS_CONNECT_PATIENCE_NS;
	const int error = bus_open(&uplink->bus, &(struct bus_settings){ .url = url }, problem);

	if (error)
		return error;
	while (!bus_is_connected(uplink->bus) && clock_now_ns() < until_ns)
		clock_sleep_until(clock_now_ns() + 5 * NS_PER_MS);
	*output = (struct relay_output){ .capacity = WIRE_DATAGRAM_MAX - WIRE_RESENT_SIZE,
		                         .send = send_nats,
		                         .context = uplink };
	return 0;
}

void uplink_close(struct uplink *uplink)
{
	if (!uplink->bus) {
		close(uplink->fd);
		return;
	}
	bus_flush(uplink->bus, NATS_FLUSH_PATIENCE_NS);
	bus_close(uplink->bus);
	resend_release(&uplink->resend);
}
