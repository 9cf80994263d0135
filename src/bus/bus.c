#include "bus/bus.h"

#include "base/clock.h"
#include "base/signals.h"
#include "bus/reconnect.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define STALE_NS (3 * NS_PER_S / 2)
#define CLOSE_PATIENCE_NS (3 * NS_PER_S)

static int prepare(struct bus_nodes *nodes, const char *url, struct problem *problem)
{
	int error = bus_nodes_parse(nodes, url, problem);

	if (!error)
		error = libnats_load(problem);
	if (error)
		return error;

	const struct connection_target first = {
		.address = nodes->address[0],
		.tls_name = nodes->address[0].host,
		.wants_tls = nodes->wants_tls,
	};

	return connection_check(&first, problem);
}

int bus_check(const struct bus_settings *settings, struct problem *problem)
{
	struct bus_nodes nodes;
	const sigset_t before = signals_block_all(); /* libnats starts threads at its first call */
	const int error = prepare(&nodes, settings->url, problem);

	signals_restore(&before);
	return error;
}

static int start(struct bus *bus, struct problem *problem)
{
	int error = prepare(&bus->given, bus->settings.url, problem);

	if (error)
		return error;
	/* A fleet with one list spreads over its nodes. */
	bus->turn = (size_t)(clock_now_ns() / NS_PER_US);
	bus->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	error = bus->wake_fd < 0 ? errno : pthread_create(&bus->thread, NULL, reconnect_run, bus);
	if (error)
		return problem_set(problem, -error, "cannot start a thread for NATS: %s", strerror(error));
	pthread_setname_np(bus->thread, "nats");
	return 0;
}

static void bus_free(struct bus *bus)
{
	if (bus->wake_fd >= 0)
		close(bus->wake_fd);
	pthread_mutex_destroy(&bus->lock);
	free(bus);
}

int bus_open(struct bus **out, const struct bus_settings *settings, struct problem *problem)
{
	struct bus *bus = calloc(1, sizeof(*bus));

	if (!bus)
		return problem_set(problem, -ENOMEM, "out of memory");
	bus->settings = *settings;
	bus->wake_fd = -1;
	bus->confirmed_ns = -STALE_NS;
	pthread_mutex_init(&bus->lock, NULL);

	const sigset_t before = signals_block_all();
	const int error = start(bus, problem);

	signals_restore(&before);
	if (error)
		bus_free(bus);
	else
		*out = bus;
	return error;
}

bool bus_is_connected(struct bus *bus)
{
	return bus->is_connected;
}

int64_t bus_node_lost_ns(struct bus *bus)
{
	return bus->node_lost_ns;
}

int bus_publish(struct bus *bus, struct text source, const uint8_t *batch, size_t size)
{
	char subject[BUS_SUBJECT_SIZE];
	natsStatus status = NATS_CONNECTION_CLOSED;

	if (size > WIRE_DATAGRAM_MAX)
		return -EMSGSIZE;
	bus_subject_of(source, subject);
	pthread_mutex_lock(&bus->lock);
	if (bus->is_connected)
		status = libnats.natsConnection_Publish(bus->connection.nats, subject, batch, (int)size);
	if (status != NATS_OK && status != NATS_MAX_PAYLOAD)
		reconnect_give_up_connection(bus);
	pthread_mutex_unlock(&bus->lock);
	if (status == NATS_MAX_PAYLOAD)
		return -EMSGSIZE;
	return status == NATS_OK ? 0 : -ENOTCONN;
}

int bus_flush(struct bus *bus, int64_t patience_ns)
{
	pthread_mutex_lock(&bus->lock);

	const int error = bus->is_connected ? connection_ping(&bus->connection, patience_ns) : -ENOTCONN;

	pthread_mutex_unlock(&bus->lock);
	return error;
}

/* libnats frees messages in a thread of its own. Given one at a time, that would be woken for each. */
struct spent {
	size_t length;
	natsMsg *message[256];
};

static void destroy_spent(struct spent *spent)
{
	while (spent->length)
		libnats.natsMsg_Destroy(spent->message[--spent->length]);
}

/* Returns whether the connection still works. */
static bool empty_queue(struct bus *bus, natsSubscription *subscription, struct spent *spent,
                        void (*handle)(void *context, const struct bus_message *message), void *context)
{
	uint64_t n_queued = 0;

	if (libnats.natsSubscription_QueuedMsgs(subscription, &n_queued) != NATS_OK)
		return false;
	for (const int64_t arrival_ns = clock_now_ns(); n_queued; n_queued--) {
		natsMsg *next = NULL;
		natsStatus status = NATS_SLOW_CONSUMER;

		/* That takes the place of a message, to say that some were dropped. */
		while (status == NATS_SLOW_CONSUMER)
			status = libnats.natsSubscription_NextMsg(&next, subscription, 0);
		if (status != NATS_OK)
			return status == NATS_TIMEOUT;

		const struct bus_message message = {
			.bytes = (const uint8_t *)libnats.natsMsg_GetData(next),
			.size = (size_t)libnats.natsMsg_GetDataLength(next),
			.arrival_ns = arrival_ns,
			.is_stale = clock_now_ns() - bus->queue_confirmed_ns > STALE_NS,
		};

		handle(context, &message);
		spent->message[spent->length++] = next;
		if (spent->length == COUNT_OF(spent->message))
			destroy_spent(spent);
	}
	return true;
}

uint64_t bus_receive(struct bus *bus, void (*handle)(void *context, const struct bus_message *message),
                     void *context)
{
	uint64_t n_dropped = 0;
	struct spent spent = { 0 };

	pthread_mutex_lock(&bus->lock);

	const int64_t confirmed_ns = bus->confirmed_ns;

	for (size_t i = 0; i < bus->connection.n_subscriptions; i++) {
		int64_t count = 0;

		libnats.natsSubscription_GetDropped(bus->connection.subscription[i], &count);
		n_dropped += (uint64_t)count;
		if (!empty_queue(bus, bus->connection.subscription[i], &spent, handle, context))
			reconnect_give_up_connection(bus);
	}
	destroy_spent(&spent);
	bus->queue_confirmed_ns = confirmed_ns;
	n_dropped -= MIN(n_dropped, bus->n_dropped);
	bus->n_dropped += n_dropped;
	pthread_mutex_unlock(&bus->lock);
	return n_dropped;
}

void bus_close(struct bus *bus)
{
	if (!bus)
		return;

	const struct timespec until = clock_timespec_of(clock_read_ns(CLOCK_REALTIME) + CLOSE_PATIENCE_NS);

	bus->is_closing = true;
	eventfd_write(bus->wake_fd, 1);
	/* A name lookup or a TLS handshake may take longer. The reconnecting thread then keeps the memory. */
	if (pthread_timedjoin_np(bus->thread, NULL, &until))
		pthread_detach(bus->thread);
	else
		bus_free(bus);
}
