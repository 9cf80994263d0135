/* The thread dials the nodes in turn and then pings the one that answered.
 *
 * The pings also date the messages. A node answers in order, so whatever follows the answer left the node
 * after the ping was sent. If that was long ago, something has stood still, and the messages are a backlog.
 */
#include "bus/reconnect.h"

#include "base/clock.h"
#include "base/report.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>

/* Publishers are many, and only need to notice a dead node. */
#define PUBLISHER_PING_NS (500 * NS_PER_MS)
#define SUBSCRIBER_PING_NS (200 * NS_PER_MS)
#define PING_PATIENCE_NS NS_PER_S
/* A node that stood still has yet to pass on what its publishers wrote meanwhile. */
#define SETTLE_NS (NS_PER_S / 2)
#define RETRY_MIN_NS (100 * NS_PER_MS)
#define RETRY_MAX_NS (2 * NS_PER_S)

/* One ping may go unanswered because it was this process that stood still. */
enum { PINGS_MISSED_MAX = 2 };

static void print_status(struct bus *bus)
{
	const char *words = status_log_take(&bus->log, clock_now_ns());

	if (words && !bus->is_closing)
		report("%s", words);
}

static void pause_for(struct bus *bus, int64_t ns)
{
	const struct timespec wait = clock_timespec_of(ns);
	struct pollfd wake = { bus->wake_fd, POLLIN, 0 };
	eventfd_t count;

	print_status(bus);
	if (!bus->is_closing && ppoll(&wake, 1, &wait, NULL) > 0)
		eventfd_read(bus->wake_fd, &count);
}

void reconnect_give_up_connection(struct bus *bus)
{
	if (atomic_exchange(&bus->is_connected, false))
		eventfd_write(bus->wake_fd, 1);
}

static void confirm_fresh(struct bus *bus, int64_t asked_ns)
{
	if (clock_now_ns() - asked_ns > PING_PATIENCE_NS)
		bus->stalled_ns = clock_now_ns();
	if (!bus->stalled_ns || asked_ns - bus->stalled_ns >= SETTLE_NS)
		bus->confirmed_ns = asked_ns;
}

static void replace_connection(struct bus *bus, const struct connection *connection)
{
	struct connection old = bus->connection;

	pthread_mutex_lock(&bus->lock);
	bus->connection = *connection;
	bus->queue_confirmed_ns = bus->confirmed_ns;
	bus->n_dropped = 0;
	bus->is_connected = connection->nats != NULL;
	pthread_mutex_unlock(&bus->lock);
	connection_close(&old);
}

/* A node announces the others only, and may be the one that is left when it has restarted. */
static void learn_nodes(struct bus *bus, const struct connection_target *target)
{
	struct bus_nodes *nodes = &bus->discovered;

	if (connection_discover(&bus->connection, nodes) && target->is_discovered &&
	    nodes->length < BUS_NODES_MAX)
		nodes->address[nodes->length++] = target->address;
}

/* Returns why the connection ended. */
static const char *watch(struct bus *bus, const struct connection_target *target, const char *node)
{
	const bool subscribes = bus->settings.n_subjects;
	bool is_forbidden = false;
	int n_missed = 0;

	while (!bus->is_closing && bus->is_connected) {
		const int64_t asked_ns = clock_now_ns();
		const int error = connection_ping(&bus->connection, PING_PATIENCE_NS);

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
		confirm_fresh(bus, asked_ns);

		const size_t n_known = bus->discovered.length;

		learn_nodes(bus, target);
		if (bus->discovered.length < n_known)
			bus->node_lost_ns = clock_now_ns();
		if (!is_forbidden && connection_is_forbidden(&bus->connection)) {
			is_forbidden = true;
			status_log_post(&bus->log, "NATS at %s does not permit this user to %s", node,
			                subscribes ? "subscribe to a subject asked for"
			                           : "publish under a source's subject");
		}
		pause_for(bus, subscribes ? SUBSCRIBER_PING_NS : PUBLISHER_PING_NS);
	}
	return "the connection has ended";
}

/* A node is announced by its number, so its certificate is checked against the name that the user gave. */
static struct connection_target next_target(struct bus *bus)
{
	const size_t at = bus->turn % (bus->given.length + bus->discovered.length);
	const bool is_given = at < bus->given.length;

	bus->turn = at + 1;
	return (struct connection_target){
		.address =
			is_given ? bus->given.address[at] : bus->discovered.address[at - bus->given.length],
		.tls_name = is_given ? bus->given.address[at].host : bus->seed_node.host,
		.wants_tls = bus->given.wants_tls,
		.is_discovered = !is_given,
	};
}

/* Dialling a frozen node again takes long enough for every source to be thought lost. A given node may also
 * be among the discovered, by its number; a discovered one that was in use is the last of them. */
static void skip_lost_node(struct bus *bus, const struct connection_target *lost)
{
	const bool has_other_given = !lost->is_discovered && bus->given.length > 1;

	bus->turn = has_other_given ? bus->turn % bus->given.length : bus->given.length;
}

static void note_failure(struct bus *bus, int error, const char *node, const struct problem *problem)
{
	const uint64_t bit = UINT64_C(1) << (unsigned)-error % 64;

	if (error == -ETIMEDOUT)
		bus->stalled_ns = clock_now_ns();
	if (!(bus->reported_errors & bit))
		status_log_post(&bus->log, "cannot connect to NATS at %s, and will keep trying: %s", node,
		                problem->text);
	bus->reported_errors |= bit;
	bus->has_had_trouble = true;
}

/* Returns for how long it was connected. */
static int64_t try_next_node(struct bus *bus)
{
	const struct connection_target target = next_target(bus);
	const int64_t dialled_ns = clock_now_ns();
	char node[BUS_NODE_TEXT_SIZE];
	struct problem problem;
	struct connection connection;
	const int error = connection_open(&connection, &target, &bus->settings, &problem);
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
		bus->seed_node = target.address;
	confirm_fresh(bus, dialled_ns);
	replace_connection(bus, &connection);
	learn_nodes(bus, &target);
	if (bus->has_had_trouble || !bus->settings.is_quiet)
		status_log_post(&bus->log, "connected to NATS at %s", node);
	print_status(bus);
	status_log_post(&bus->log, "lost NATS at %s, and will keep trying: %s", node,
	                watch(bus, &target, node));
	replace_connection(bus, &(struct connection){ 0 });
	bus->node_lost_ns = clock_now_ns();
	skip_lost_node(bus, &target);
	bus->reported_errors = UINT64_C(1) << ECONNREFUSED % 64 | UINT64_C(1) << ETIMEDOUT % 64;
	bus->has_had_trouble = true;
	return clock_now_ns() - connected_ns;
}

void *reconnect_run(void *context)
{
	struct bus *bus = context;
	int64_t retry_ns = RETRY_MIN_NS;
	size_t n_tried = 0;

	while (!bus->is_closing) {
		if (try_next_node(bus) > RETRY_MAX_NS) {
			retry_ns = RETRY_MIN_NS;
			n_tried = 0;
		}
		print_status(bus);
		if (++n_tried < bus->given.length + bus->discovered.length)
			continue;
		/* By chance, so that a fleet does not come back all at once. */
		pause_for(bus, retry_ns / 2 + clock_now_ns() % 1000 * retry_ns / 2000);
		retry_ns = MIN(2 * retry_ns, RETRY_MAX_NS);
		n_tried = 0;
	}
	return NULL;
}
