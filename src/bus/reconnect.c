/* The reconnect dials the nodes in turn and then pings the one that answered.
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

static void tell(struct bus *bus)
{
	const char *words = status_log_take(&bus->news, clock_now_ns());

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

void reconnect_give_up_line(struct bus *bus)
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

static void replace_line(struct bus *bus, const struct connection *line)
{
	struct connection old = bus->line;

	pthread_mutex_lock(&bus->lock);
	bus->line = *line;
	bus->queue_vouched_ns = bus->vouched_ns;
	bus->n_dropped = 0;
	bus->is_connected = line->connection != NULL;
	pthread_mutex_unlock(&bus->lock);
	connection_close(&old);
}

/* A node announces the others only, and may be the one that is left when it has restarted. */
static void learn_nodes(struct bus *bus, const struct connection_target *target)
{
	struct bus_nodes *nodes = &bus->discovered;

	if (connection_discover(&bus->line, nodes) && target->is_discovered && nodes->length < BUS_NODES_MAX)
		nodes->address[nodes->length++] = target->address;
}

/* Returns why the line ended. */
static const char *watch(struct bus *bus, const struct connection_target *target, const char *node)
{
	const bool subscribes = bus->settings.n_subjects;
	bool is_forbidden = false;
	int n_missed = 0;

	while (!bus->is_closing && bus->is_connected) {
		const int64_t asked_ns = clock_now_ns();
		const int error = connection_ping(&bus->line, PING_PATIENCE_NS);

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
		if (!is_forbidden && connection_is_forbidden(&bus->line)) {
			is_forbidden = true;
			status_log_post(&bus->news, "NATS at %s does not permit this user to %s", node,
			                subscribes ? "subscribe to a subject asked for"
			                           : "publish under a source's subject");
		}
		rest(bus, subscribes ? SUBSCRIBER_PING_NS : PUBLISHER_PING_NS);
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
		.tls_name = is_given ? bus->given.address[at].host : bus->introducer.host,
		.wants_tls = bus->given.wants_tls,
		.is_discovered = !is_given,
	};
}

/* Dialling a frozen node again takes long enough for every source to be thought lost. A given node may also
 * be among the discovered, by its number; a discovered one that was in use is the last of them. */
static void turn_away(struct bus *bus, const struct connection_target *lost)
{
	const bool has_other_given = !lost->is_discovered && bus->given.length > 1;

	bus->turn = has_other_given ? bus->turn % bus->given.length : bus->given.length;
}

static void note_failure(struct bus *bus, int error, const char *node, const struct problem *problem)
{
	const uint64_t bit = UINT64_C(1) << (unsigned)-error % 64;

	if (error == -ETIMEDOUT)
		bus->stalled_ns = clock_now_ns();
	if (!(bus->told_errors & bit))
		status_log_post(&bus->news, "cannot connect to NATS at %s, and will keep trying: %s", node,
		                problem->text);
	bus->told_errors |= bit;
	bus->has_had_trouble = true;
}

/* Returns for how long it was connected. */
static int64_t try_next_node(struct bus *bus)
{
	const struct connection_target target = next_target(bus);
	const int64_t dialled_ns = clock_now_ns();
	char node[BUS_NODE_TEXT_SIZE];
	struct problem problem;
	struct connection line;
	const int error = connection_open(&line, &target, &bus->settings, &problem);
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
		status_log_post(&bus->news, "connected to NATS at %s", node);
	tell(bus);
	status_log_post(&bus->news, "lost NATS at %s, and will keep trying: %s", node,
	                watch(bus, &target, node));
	replace_line(bus, &(struct connection){ 0 });
	turn_away(bus, &target);
	bus->told_errors = UINT64_C(1) << ECONNREFUSED % 64 | UINT64_C(1) << ETIMEDOUT % 64;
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
