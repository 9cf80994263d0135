/* earshot-relay: merges the batches of a host's or a rack's probes, and forwards summaries. */
#include "base/options.h"
#include "base/report.h"
#include "base/seed.h"
#include "base/signals.h"
#include "lib/outlet.h"
#include "net/address_option.h"
#include "net/datagram_reader.h"
#include "net/listener.h"
#include "probes/relay/hub.h"
#include "probes/relay/selection.h"
#include "probes/relay/uplink.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <unistd.h>

/* Waking for every datagram would cost ten times as much. */
#define NAP_NS (2 * NS_PER_MS)
/* Between handfuls of sources, when they are overdue or saying goodbye: the next socket gets time to drain.
 */
#define BREATH_NS NS_PER_MS
#define LAST_DRAIN_NS (NS_PER_S / 2)
#define COMPLAINT_GAP_NS (60 * NS_PER_S)

enum { LISTEN, SERVER, NATS, INTERVAL, ALLOW, TOTALS, N_OPTIONS };

static const struct option_spec specs[N_OPTIONS] = {
	[LISTEN] = { "listen", 0, "ADDR", "take events there (default: port 7440 of loopback)" },
	[SERVER] = { "server", 0, "ADDR", "forward to that server or relay" },
	[NATS] = { "nats", 0, "URL", "forward through NATS; commas part a cluster's nodes" },
	[INTERVAL] = { "interval", 0, "MS", "forward each source that often (default: 500)" },
	[ALLOW] = { "allow", 0, "CIDR", "take events only from that network; may be repeated" },
	[TOTALS] = { "totals", 0, "NAME", "forward totals under that name, and only odd or lost sources" },
};

static const struct usage usage = {
	.name = "earshot-relay",
	.synopsis = "[OPTION]... (--server ADDR | --nats URL)",
	.about = "Merge the events of many probes into summaries, and forward them.",
	.options = specs,
	.n_options = N_OPTIONS,
};

struct relay {
	struct address listen;
	const char *server, *nats; /* one of them */
	struct hub_settings settings;
	struct hub *hub;
	int signal_fd;
	int64_t next_complaint_ns;
	bool has_reported_ring;
	struct uplink uplink;
	struct listener listener;
	struct datagram_reader reader;
};

static const char *totals_name_of(const struct options *options)
{
	if (!*options->value || strlen(options->value) > SELECTION_NAME_MAX)
		options_refuse(options, "--totals takes a name of 1 to %d bytes, such as rack-7",
		               SELECTION_NAME_MAX);
	return options->value;
}

static void read_command_line(struct relay *relay, struct options *options)
{
	struct problem problem;

	relay->listen.port = EVENTS_PORT;
	relay->settings.interval_ns = 500 * NS_PER_MS;
	for (int index; (index = options_next(options)) != OPTIONS_END;) {
		if (index == LISTEN)
			relay->listen = options_address(options, EVENTS_PORT);
		else if (index == SERVER)
			relay->server = options->value;
		else if (index == NATS)
			relay->nats = options->value;
		else if (index == INTERVAL)
			relay->settings.interval_ns =
				options_integer(options, HUB_INTERVAL_MIN_MS, HUB_INTERVAL_MAX_MS) *
				NS_PER_MS;
		else if (index == TOTALS)
			relay->settings.totals_name = totals_name_of(options);
		else if (allow_add(&relay->settings.allow, options->value, &problem))
			options_refuse(options, "--allow: %s", problem.text);
	}
	options_limit_operands(options, 0);
	if (relay->nats && bus_check_url(relay->nats, &problem))
		options_refuse(options, "--nats: %s", problem.text);
	if (relay->server && relay->nats)
		options_refuse(options, "give --server or --nats, not both");
	/* Not quoted, as a URL may hold a secret. */
	if (relay->server && strstr(relay->server, "://"))
		options_refuse(options, "--server takes HOST:PORT; a URL goes with --nats");
	if (!relay->server && !relay->nats)
		options_refuse(options, "say where to forward, with --server or --nats");
}

static int open_udp(struct relay *relay, const struct options *options)
{
	struct endpoint server;
	struct problem problem;
	char name[ENDPOINT_TEXT_SIZE];
	int error = outlet_find_server(&server, relay->server, &problem);

	if (error == -EINVAL)
		options_refuse(options, "--server: %s", problem.text);
	if (error)
		return report_failure("%s", problem.text);
	if (listener_is_at(&relay->listener, &server))
		options_refuse(options, "--server: %s is where this relay listens",
		               endpoint_format(&server, name));
	error = uplink_open_udp(&relay->uplink, &server, &relay->settings.output);
	return error ? report_failure("cannot open a socket for %s: %s", relay->server, strerror(-error))
	             : EXIT_DONE;
}

static void report_counts(const struct relay *relay)
{
	const struct relay_counts *counts = hub_counts(relay->hub);
	uint64_t n_drops = 0;

	for (int i = 0; i < relay->listener.n_sockets; i++)
		n_drops += datagram_reader_drops(relay->listener.fd[i], 0);
	report("datagrams: taken=%" PRIu64 " invalid=%" PRIu64 " refused=%" PRIu64 " duplicates=%" PRIu64
	       " lost=%" PRIu64 " kernel_drops=%" PRIu64 " sent=%" PRIu64 " unsent=%" PRIu64
	       " looped=%" PRIu64 " resent=%" PRIu64 "; events: received=%" PRIu64 " forwarded=%" PRIu64
	       " renamed=%" PRIu64 "; now: sources=%zu types=%zu",
	       counts->datagrams, counts->invalid, counts->refused, counts->duplicates, counts->lost, n_drops,
	       relay->uplink.n_sent, relay->uplink.n_unsent, counts->looped, relay->uplink.n_resent,
	       counts->received, counts->forwarded, counts->renamed, hub_n_sources(relay->hub),
	       hub_n_types(relay->hub));
}

/* Returns false once told to stop. */
static bool answer_signals(const struct relay *relay)
{
	for (int number; (number = signals_take(relay->signal_fd));) {
		if (number != SIGUSR1)
			return false;
		report_counts(relay);
	}
	return true;
}

static void flush(struct relay *relay, int64_t now_ns)
{
	uplink_flush(&relay->uplink);
	if (relay->uplink.error && now_ns >= relay->next_complaint_ns) {
		report("cannot send to %s: %s", relay->server ? relay->server : "NATS",
		       strerror(-relay->uplink.error));
		relay->next_complaint_ns = now_ns + COMPLAINT_GAP_NS;
	}
}

static void report_ring(struct relay *relay)
{
	const struct endpoint *from = hub_looped_from(relay->hub);
	char host[ENDPOINT_TEXT_SIZE];

	if (!from || relay->has_reported_ring)
		return;
	relay->has_reported_ring = true;
	report("relays form a ring: what this one forwards to %s comes back from %s, and is dropped; "
	       "point one of them at a server",
	       relay->server ? relay->server : "NATS", endpoint_format_host(from, host));
}

static int read_socket(struct relay *relay, int socket)
{
	const int n_datagrams = datagram_reader_read(&relay->reader, relay->listener.fd[socket]);

	for (int i = 0; i < n_datagrams; i++) {
		const struct received_datagram *datagram = &relay->reader.datagram[i];

		hub_take(relay->hub, relay->reader.bytes[i], datagram->size, &datagram->from,
		         datagram->arrival_ns);
	}
	report_ring(relay);
	return n_datagrams;
}

static void relay_until_stopped(struct relay *relay)
{
	const struct listener *listener = &relay->listener;
	struct pollfd polled[1 + LISTENER_SOCKETS_MAX] = { { relay->signal_fd, POLLIN, 0 } };
	int64_t due_ns = HUB_NEVER;

	for (int i = 0; i < listener->n_sockets; i++)
		polled[1 + i] = (struct pollfd){ listener->fd[i], POLLIN, 0 };
	while (!polled[0].revents || answer_signals(relay)) {
		const struct timespec patience = clock_timespec_of(MAX(due_ns - clock_now_ns(), 0));
		int n_most = 0;

		ppoll(polled, 1 + (nfds_t)listener->n_sockets, due_ns == HUB_NEVER ? NULL : &patience, NULL);
		for (int i = 0; i < listener->n_sockets; i++) {
			const int n_read = polled[1 + i].revents ? read_socket(relay, i) : 0;

			n_most = MAX(n_most, n_read);
		}

		const int64_t now_ns = clock_now_ns();

		due_ns = hub_turn(relay->hub, now_ns);
		flush(relay, now_ns);
		if (n_most == DATAGRAMS_AT_ONCE)
			continue;
		if (due_ns <= now_ns)
			clock_sleep_until(now_ns + BREATH_NS);
		else if (n_most)
			clock_sleep_until(MIN(now_ns + NAP_NS, due_ns));
	}
}

static void finish(struct relay *relay)
{
	const int64_t until_ns = clock_now_ns() + LAST_DRAIN_NS;

	for (int i = 0; i < relay->listener.n_sockets; i++)
		while (read_socket(relay, i) && clock_now_ns() < until_ns)
			continue;
	for (bool has_more = true; has_more;) {
		has_more = hub_finish_some(relay->hub, clock_now_ns());
		flush(relay, clock_now_ns());
		clock_sleep_until(clock_now_ns() + BREATH_NS);
	}
	uplink_close(&relay->uplink);
	report_counts(relay);
}

int main(int argc, char **argv)
{
	static struct relay relay;
	struct options options;
	struct problem problem;
	char name[ENDPOINT_TEXT_SIZE];

	options_init(&options, &usage, argc, argv);
	read_command_line(&relay, &options);
	signal(SIGPIPE, SIG_IGN);
	relay.signal_fd = signals_divert((const int[]){ SIGINT, SIGTERM, SIGHUP, SIGUSR1, 0 });
	if (relay.signal_fd < 0)
		return report_failure("cannot take signals: %s", strerror(-relay.signal_fd));
	datagram_reader_init(&relay.reader, false);
	if (listener_open(&relay.listener, &relay.listen, "events", &problem))
		return report_failure("%s", problem.text);
	/* Totals are few, and each holds much. */
	relay.uplink.resends = relay.settings.totals_name != NULL;
	if (relay.nats && uplink_open_nats(&relay.uplink, relay.nats, &relay.settings.output, &problem))
		return report_failure("--nats: %s", problem.text);
	if (relay.server && open_udp(&relay, &options))
		return EXIT_FAILED;
	relay.settings.seed = seed_new();
	relay.hub = hub_new(&relay.settings);
	if (!relay.hub)
		return report_failure("%s", strerror(ENOMEM));
	report("listening on %s", endpoint_format(&relay.listener.endpoint, name));
	relay_until_stopped(&relay);
	finish(&relay);
	hub_free(relay.hub);
	listener_close(&relay.listener);
	return EXIT_DONE;
}
