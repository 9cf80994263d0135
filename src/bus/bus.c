/* A thread, the keeper, dials the nodes in turn and then pings the one that answered.
 *
 * The pings also date the messages. A node answers in order, so whatever follows the answer left the node
 * after the ping was sent. If that was long ago, something has stood still, and the messages are a backlog.
 */
#include "bus/bus.h"

#include "base/clock.h"
#include "base/report.h"
#include "bus/line.h"
#include "bus/news.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

/* Publishers are many, and only need to notice a dead node. */
#define PUBLISHER_PING_NS (500 * NS_PER_MS)
#define SUBSCRIBER_PING_NS (200 * NS_PER_MS)
#define PING_PATIENCE_NS NS_PER_S
#define STALE_NS (3 * NS_PER_S / 2)
/* A node that stood still has yet to pass on what its publishers wrote meanwhile. */
#define SETTLE_NS (NS_PER_S / 2)
#define RETRY_MIN_NS (100 * NS_PER_MS)
#define RETRY_MAX_NS (2 * NS_PER_S)
#define CLOSE_PATIENCE_NS (3 * NS_PER_S)

/* One ping may go unanswered because it was this process that stood still. */
enum { PINGS_MISSED_MAX = 2 };

struct bus {
	struct bus_settings settings;
	pthread_t keeper;
	int wake_fd;
	atomic_bool is_closing, is_connected;
	_Atomic int64_t vouched_ns; /* the keeper's: messages yet to arrive are younger than this */

	pthread_mutex_t
		lock; /* guards these. The keeper alone changes the line, so it may read that without */
	struct line line;
	int64_t queue_vouched_ns; /* the same for the messages that bus_receive() has yet to give */
	uint64_t n_dropped;       /* on this line, as last returned */

	/* The keeper's own. */
	struct bus_nodes given, discovered;
	struct address introducer; /* the given node that led to the discovered ones */
	size_t turn;
	int64_t stalled_ns; /* when a node was last seen to stand still */
	struct news news;
	uint64_t told_errors; /* in this outage, as bits */
	bool has_had_trouble;
};

static void tell(struct bus *bus)
{
	const char *words = news_take(&bus->news, clock_now_ns());

	if (words && !bus->is_closing)
		report("%s", words);
}

static void rest(struct bus *bus, int64_t ns)
{
	const struct timespec wait = clock_timespec_of(ns);
	struct pollfd wake = { bus->wake_fd, POLLIN, 0 };
	eventfd_t count;

	tell(bus);
	if (!bus->is_closing && ppoll(&wake, 1, &wait, NULL) > 0)
		eventfd_read(bus->wake_fd, &count);
}

/* [any] With the lock. */
static void give_up_line(struct bus *bus)
{
	if (atomic_exchange(&bus->is_connected, false))
		eventfd_write(bus->wake_fd, 1);
}

static void vouch(struct bus *bus, int64_t asked_ns)
{
	if (clock_now_ns() - asked_ns > PING_PATIENCE_NS)
		bus->stalled_ns = clock_now_ns();
	if (!bus->stalled_ns || asked_ns - bus->stalled_ns >= SETTLE_NS)
		bus->vouched_ns = asked_ns;
}

static void replace_line(struct bus *bus, const struct line *line)
{
	struct line old = bus->line;

	pthread_mutex_lock(&bus->lock);
	bus->line = *line;
	bus->queue_vouched_ns = bus->vouched_ns;
	bus->n_dropped = 0;
	bus->is_connected = line->connection != NULL;
	pthread_mutex_unlock(&bus->lock);
	line_close(&old);
}

/* A node announces the others only, and may be the one that is left when it has restarted. */
static void learn_nodes(struct bus *bus, const struct line_target *target)
{
	struct bus_nodes *nodes = &bus->discovered;

	if (line_discover(&bus->line, nodes) && target->is_discovered && nodes->length < BUS_NODES_MAX)
		nodes->address[nodes->length++] = target->address;
}

/* Returns why the line ended. */
static const char *watch(struct bus *bus, const struct line_target *target, const char *node)
{
	const bool subscribes = bus->settings.n_subjects;
	bool is_forbidden = false;
	int n_missed = 0;

	while (!bus->is_closing && bus->is_connected) {
		const int64_t asked_ns = clock_now_ns();
		const int error = line_ping(&bus->line, PING_PATIENCE_NS);

		if (error == -ETIMEDOUT) {
			bus->stalled_ns = clock_now_ns();
			if (++n_missed == PINGS_MISSED_MAX)
				return "it has stopped answering";
			continue;
		}
		if (error)
			break;
		if (n_missed)
			bus->stalled_ns = clock_now_ns();
		n_missed = 0;
		vouch(bus, asked_ns);
		learn_nodes(bus, target);
		if (!is_forbidden && line_is_forbidden(&bus->line)) {
			is_forbidden = true;
			news_post(&bus->news, "NATS at %s does not permit this user to %s", node,
			          subscribes ? "subscribe to a subject asked for"
			                     : "publish under a source's subject");
		}
		rest(bus, subscribes ? SUBSCRIBER_PING_NS : PUBLISHER_PING_NS);
	}
	return "the connection has ended";
}

/* A node is announced by its number, so its certificate is checked against the name that the user gave. */
static struct line_target next_target(struct bus *bus)
{
	const size_t at = bus->turn++ % (bus->given.length + bus->discovered.length);
	const bool is_given = at < bus->given.length;

	return (struct line_target){
		.address =
			is_given ? bus->given.address[at] : bus->discovered.address[at - bus->given.length],
		.tls_name = is_given ? bus->given.address[at].host : bus->introducer.host,
		.wants_tls = bus->given.wants_tls,
		.is_discovered = !is_given,
	};
}

static void note_failure(struct bus *bus, int error, const char *node, const struct problem *problem)
{
	const uint64_t bit = UINT64_C(1) << (unsigned)-error % 64;

	if (error == -ETIMEDOUT)
		bus->stalled_ns = clock_now_ns();
	if (!(bus->told_errors & bit))
		news_post(&bus->news, "cannot connect to NATS at %s, and will keep trying: %s", node,
		          problem->text);
	bus->told_errors |= bit;
	bus->has_had_trouble = true;
}

/* Returns for how long it was connected. */
static int64_t try_next_node(struct bus *bus)
{
	const struct line_target target = next_target(bus);
	const int64_t dialled_ns = clock_now_ns();
	char node[BUS_NODE_TEXT_SIZE];
	struct problem problem;
	struct line line;
	const int error = line_open(&line, &target, &bus->settings, &problem);
	const int64_t connected_ns = clock_now_ns();

	bus_node_format(&target.address, node);
	if (error) {
		note_failure(bus, error, node, &problem);
		return 0;
	}
	/* The attempt before this one timed out, so the node may have come round only now. */
	if (bus->stalled_ns && dialled_ns - bus->stalled_ns <= RETRY_MAX_NS + SETTLE_NS)
		bus->stalled_ns = connected_ns;
	if (!target.is_discovered)
		bus->introducer = target.address;
	vouch(bus, dialled_ns);
	replace_line(bus, &line);
	learn_nodes(bus, &target);
	if (bus->has_had_trouble || !bus->settings.is_quiet)
		news_post(&bus->news, "connected to NATS at %s", node);
	tell(bus);
	news_post(&bus->news, "lost NATS at %s, and will keep trying: %s", node, watch(bus, &target, node));
	replace_line(bus, &(struct line){ 0 });
	bus->told_errors = UINT64_C(1) << ECONNREFUSED % 64 | UINT64_C(1) << ETIMEDOUT % 64;
	bus->has_had_trouble = true;
	return clock_now_ns() - connected_ns;
}

static void *keep(void *context)
{
	struct bus *bus = context;
	int64_t retry_ns = RETRY_MIN_NS;
	size_t n_tried = 0;

	while (!bus->is_closing) {
		if (try_next_node(bus) > RETRY_MAX_NS) {
			retry_ns = RETRY_MIN_NS;
			n_tried = 0;
		}
		tell(bus);
		if (++n_tried < bus->given.length + bus->discovered.length)
			continue;
		/* By chance, so that a fleet does not come back all at once. */
		rest(bus, retry_ns / 2 + clock_now_ns() % 1000 * retry_ns / 2000);
		retry_ns = MIN(2 * retry_ns, RETRY_MAX_NS);
		n_tried = 0;
	}
	return NULL;
}

static int prepare(struct bus_nodes *nodes, const char *url, struct problem *problem)
{
	int error = bus_nodes_parse(nodes, url, problem);

	if (!error)
		error = libnats_load(problem);
	if (error)
		return error;

	const struct line_target first = {
		.address = nodes->address[0],
		.tls_name = nodes->address[0].host,
		.wants_tls = nodes->wants_tls,
	};

	return line_check(&first, problem);
}

/* Threads inherit the mask, and libnats starts some at its first call. Returns the mask as it was. */
static sigset_t block_signals(void)
{
	sigset_t all;
	sigset_t before;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	return before;
}

int bus_check(const struct bus_settings *settings, struct problem *problem)
{
	struct bus_nodes nodes;
	const sigset_t before = block_signals();
	const int error = prepare(&nodes, settings->url, problem);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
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
	error = bus->wake_fd < 0 ? errno : pthread_create(&bus->keeper, NULL, keep, bus);
	if (error)
		return problem_set(problem, -error, "cannot start a thread for NATS: %s", strerror(error));
	pthread_setname_np(bus->keeper, "nats");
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
	bus->vouched_ns = -STALE_NS;
	pthread_mutex_init(&bus->lock, NULL);

	const sigset_t before = block_signals();
	const int error = start(bus, problem);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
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

int bus_publish(struct bus *bus, struct text source, const uint8_t *batch, size_t size)
{
	char subject[BUS_SUBJECT_SIZE];
	natsStatus status = NATS_CONNECTION_CLOSED;

	if (size > WIRE_DATAGRAM_MAX)
		return -EMSGSIZE;
	bus_subject_of(source, subject);
	pthread_mutex_lock(&bus->lock);
	if (bus->is_connected)
		status = libnats.natsConnection_Publish(bus->line.connection, subject, batch, (int)size);
	if (status != NATS_OK && status != NATS_MAX_PAYLOAD)
		give_up_line(bus);
	pthread_mutex_unlock(&bus->lock);
	if (status == NATS_MAX_PAYLOAD)
		return -EMSGSIZE;
	return status == NATS_OK ? 0 : -ENOTCONN;
}

int bus_flush(struct bus *bus, int64_t patience_ns)
{
	pthread_mutex_lock(&bus->lock);

	const int error = bus->is_connected ? line_ping(&bus->line, patience_ns) : -ENOTCONN;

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

/* Returns whether the line still works. */
static bool empty_queue(struct bus *bus, natsSubscription *subscription, struct spent *spent,
                        void (*take)(void *context, const struct bus_message *message), void *context)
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
			.is_stale = clock_now_ns() - bus->queue_vouched_ns > STALE_NS,
		};

		take(context, &message);
		spent->message[spent->length++] = next;
		if (spent->length == COUNT_OF(spent->message))
			destroy_spent(spent);
	}
	return true;
}

uint64_t bus_receive(struct bus *bus, void (*take)(void *context, const struct bus_message *message),
                     void *context)
{
	uint64_t n_dropped = 0;
	struct spent spent = { 0 };

	pthread_mutex_lock(&bus->lock);

	const int64_t vouched_ns = bus->vouched_ns;

	for (size_t i = 0; i < bus->line.n_subscriptions; i++) {
		int64_t count = 0;

		libnats.natsSubscription_GetDropped(bus->line.subscription[i], &count);
		n_dropped += (uint64_t)count;
		if (!empty_queue(bus, bus->line.subscription[i], &spent, take, context))
			give_up_line(bus);
	}
	destroy_spent(&spent);
	bus->queue_vouched_ns = vouched_ns;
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
	/* Nothing interrupts a name lookup or a TLS handshake. The keeper then keeps the memory. */
	if (pthread_timedjoin_np(bus->keeper, NULL, &until))
		pthread_detach(bus->keeper);
	else
		bus_free(bus);
}
