/* A fleet of probes in one process, on loopback. It prints exactly what it sent, as lines of JSON. */
#include "base/clock.h"
#include "base/options.h"
#include "base/random.h"
#include "base/report.h"
#include "wire/encoder.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#define STEP_NS (2 * NS_PER_MS)

enum { DATAGRAMS_AT_ONCE = 64, PORTS_MAX = 256, RUN_TICKS_MAX = 700 };
enum {
	HOSTS,
	FIRST,
	TYPES,
	RATE,
	SECONDS,
	INTERVAL,
	SICK,
	SICK_AT,
	SICK_RATE,
	SICK_QUALITY,
	LOST,
	TO,
	N_OPTIONS
};

static const struct option_spec specs[N_OPTIONS] = {
	[HOSTS] = { "hosts", 0, "N", "how many hosts (default: 10)" },
	[FIRST] = { "first", 0, "N", "the number in the first one's name (default: 0)" },
	[TYPES] = { "types", 0, "N", "types on each host, up to the default of 10" },
	[RATE] = { "rate", 0, "N",
	           "events a second of each type on each host, at random times (default: 5)" },
	[SECONDS] = { "seconds", 0, "S", "how long (default: 10)" },
	[INTERVAL] = { "interval", 0, "MS", "between one host's batches (default: 500)" },
	[SICK] = { "sick", 0, "N", "the host that falls sick, from 0 (default: none)" },
	[SICK_AT] = { "sick-at", 0, "S", "when it does" },
	[SICK_RATE] = { "sick-rate", 0, "X", "its rate from then on, as a multiple (default: 1)" },
	[SICK_QUALITY] = { "sick-quality", 0, "Q", "its quality from then on (default: 0.3, as its peers')" },
	[LOST] = { "lost", 0, "N", "a host that stops without a goodbye at --sick-at (default: none)" },
	[TO] = { "to", 0, "PORT", "a port of 127.0.0.1; if repeated, the hosts are dealt out among them" },
};

static const struct usage usage = {
	.name = "fleet_sim",
	.synopsis = "[OPTION]... --to PORT",
	.about = "Send what the probes of many hosts would.",
	.options = specs,
	.n_options = N_OPTIONS,
};

static const char *const types[] = { "http.2xx", "db.query", "cache.hit", "fs.read",  "fs.write",
	                             "net.rx",   "net.tx",   "mem.alloc", "cpu.busy", "log.info" };

struct health {
	double rate, quality;
};

struct fleet {
	int64_t n_hosts, first_name, n_types, sick_host, lost_host;
	int64_t length_ns, interval_ns, sick_at_ns;
	struct health well, sick;
	size_t n_ports;
	struct sockaddr_in port[PORTS_MAX];

	int fd;
	uint64_t seed, first_sender;
	uint64_t n_events, n_datagrams;
	unsigned n_waiting;
	struct mmsghdr message[DATAGRAMS_AT_ONCE];
	struct iovec part[DATAGRAMS_AT_ONCE];
	uint8_t bytes[DATAGRAMS_AT_ONCE][WIRE_DATAGRAM_MAX];
};

static void read_command_line(struct fleet *fleet, struct options *options)
{
	double sick_factor = 1;

	for (int index; (index = options_next(options)) != OPTIONS_END;) {
		if (index == HOSTS)
			fleet->n_hosts = options_integer(options, 1, 1000000);
		else if (index == FIRST)
			fleet->first_name = options_integer(options, 0, 1000000);
		else if (index == TYPES)
			fleet->n_types = options_integer(options, 1, COUNT_OF(types));
		else if (index == RATE)
			fleet->well.rate = options_number(options, 0.001, WIRE_TICKS_PER_S_MAX);
		else if (index == SECONDS)
			fleet->length_ns = (int64_t)(options_number(options, 1, 86400) * NS_PER_S);
		else if (index == INTERVAL)
			fleet->interval_ns = options_integer(options, 1, 1000) * NS_PER_MS;
		else if (index == SICK)
			fleet->sick_host = options_integer(options, 0, 999999);
		else if (index == SICK_AT)
			fleet->sick_at_ns = (int64_t)(options_number(options, 0, 86400) * NS_PER_S);
		else if (index == SICK_RATE)
			sick_factor = options_number(options, 0.001, 1000);
		else if (index == SICK_QUALITY)
			fleet->sick.quality = options_number(options, 0.1, 0.9);
		else if (index == LOST)
			fleet->lost_host = options_integer(options, 0, 999999);
		else if (fleet->n_ports == PORTS_MAX)
			options_refuse(options, "there can be %d ports at most", PORTS_MAX);
		else
			fleet->port[fleet->n_ports++] = (struct sockaddr_in){
				.sin_family = AF_INET,
				.sin_port = htons((uint16_t)options_integer(options, 1, UINT16_MAX)),
				.sin_addr.s_addr = htonl(INADDR_LOOPBACK),
			};
	}
	options_limit_operands(options, 0);
	if (!fleet->n_ports)
		options_refuse(options, "--to is missing");
	fleet->sick.rate = sick_factor * fleet->well.rate;
}

static void send_waiting(struct fleet *fleet)
{
	for (unsigned n_sent = 0; n_sent < fleet->n_waiting;) {
		const int n_more = sendmmsg(fleet->fd, fleet->message + n_sent, fleet->n_waiting - n_sent, 0);

		if (n_more < 0) {
			report("cannot send: %s", strerror(errno));
			exit(EXIT_FAILURE);
		}
		n_sent += (unsigned)n_more;
	}
	fleet->n_datagrams += fleet->n_waiting;
	fleet->n_waiting = 0;
}

/* A Poisson process. Like a probe's, a run with too many events carries no ticks. */
static void add_run(struct fleet *fleet, struct wire_encoder *encoder, const char *type, struct health health)
{
	struct wire_tick ticks[RUN_TICKS_MAX];
	struct wire_run run = { .type = text_of(type) };
	double quality_sum = 0;

	for (double at_ns = 0;; run.count++) {
		at_ns -= log(1 - random_unit(&fleet->seed)) / health.rate * NS_PER_S;
		if (at_ns >= (double)fleet->interval_ns)
			break;

		const float quality = (float)(health.quality + 0.2 * (random_unit(&fleet->seed) - 0.5));

		ticks[run.count % RUN_TICKS_MAX] = (struct wire_tick){ (uint32_t)at_ns, quality };
		quality_sum += quality;
		run.peak = MAX(run.peak, quality);
	}
	if (!run.count)
		return;
	run.mean = (float)(quality_sum / (double)run.count);
	run.n_ticks = run.count <= RUN_TICKS_MAX ? run.count : 0;
	if (!wire_encoder_add(encoder, &run, ticks))
		fleet->n_events += run.count;
}

/* Times count from the fleet's start. Each host's clock is a further hour ahead. */
static void add_batch(struct fleet *fleet, int64_t host, int64_t round, int64_t start_ns)
{
	const bool is_sick = host == fleet->sick_host && start_ns >= fleet->sick_at_ns;
	const unsigned slot = fleet->n_waiting++;
	struct wire_encoder encoder;
	char source[32];

	snprintf(source, sizeof(source), "host-%05" PRId64 "/app", fleet->first_name + host);
	wire_encoder_init(&encoder, fleet->bytes[slot], sizeof(fleet->bytes[slot]),
	                  &(struct wire_batch){
				  .sender = fleet->first_sender + (uint64_t)host,
				  .sequence = (uint32_t)round,
				  .source = text_of(source),
				  .start_ns = (uint64_t)(start_ns + host * 3600 * NS_PER_S),
				  .span_ns = (uint32_t)fleet->interval_ns,
				  .goodbye = (round + 1) * fleet->interval_ns >= fleet->length_ns,
			  });
	for (int64_t i = 0; i < fleet->n_types; i++)
		add_run(fleet, &encoder, types[i], is_sick ? fleet->sick : fleet->well);
	fleet->part[slot] = (struct iovec){ fleet->bytes[slot], wire_encoder_finish(&encoder) };
	fleet->message[slot].msg_hdr = (struct msghdr){
		.msg_name = &fleet->port[(size_t)host % fleet->n_ports],
		.msg_namelen = sizeof(fleet->port[0]),
		.msg_iov = &fleet->part[slot],
		.msg_iovlen = 1,
	};
	if (fleet->n_waiting == DATAGRAMS_AT_ONCE)
		send_waiting(fleet);
}

/* The hosts' turns are spread evenly over the interval. */
static int64_t span_start_ns(const struct fleet *fleet, int64_t host, int64_t round)
{
	return round * fleet->interval_ns + host * fleet->interval_ns / fleet->n_hosts;
}

static void announce_sickness(const struct fleet *fleet, int64_t origin_ns)
{
	int64_t round = 0;

	while (span_start_ns(fleet, fleet->sick_host, round) < fleet->sick_at_ns)
		round++;
	printf("{\"sick_from_ns\": %" PRId64 "}\n",
	       origin_ns + span_start_ns(fleet, fleet->sick_host, round));
	fflush(stdout);
}

static void run_fleet(struct fleet *fleet)
{
	const int64_t origin_ns = clock_now_ns();
	int64_t now_ns = 0;

	if (fleet->sick_host >= 0)
		announce_sickness(fleet, origin_ns);
	for (int64_t round = 0; round * fleet->interval_ns < fleet->length_ns; round++) {
		for (int64_t host = 0; host < fleet->n_hosts; host++) {
			const int64_t start_ns = span_start_ns(fleet, host, round);
			const int64_t due_ns = start_ns + fleet->interval_ns;

			if (due_ns > now_ns) {
				send_waiting(fleet);
				clock_sleep_until(origin_ns + MAX(due_ns, now_ns + STEP_NS));
				now_ns = MAX(clock_now_ns() - origin_ns, due_ns);
			}
			if (host != fleet->lost_host || start_ns < fleet->sick_at_ns)
				add_batch(fleet, host, round, start_ns);
		}
	}
	send_waiting(fleet);
}

int main(int argc, char **argv)
{
	static struct fleet fleet;
	struct options options;

	fleet.n_hosts = 10;
	fleet.n_types = COUNT_OF(types);
	fleet.sick_host = fleet.lost_host = -1;
	fleet.length_ns = 10 * NS_PER_S;
	fleet.interval_ns = 500 * NS_PER_MS;
	fleet.well = fleet.sick = (struct health){ .rate = 5, .quality = 0.3 };
	options_init(&options, &usage, argc, argv);
	read_command_line(&fleet, &options);
	fleet.seed = random_mix((uint64_t)fleet.first_name);
	fleet.first_sender = random_mix((uint64_t)clock_now_ns());
	fleet.fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	run_fleet(&fleet);
	printf("{\"events\": %" PRIu64 ", \"datagrams\": %" PRIu64 "}\n", fleet.n_events, fleet.n_datagrams);
	close(fleet.fd);
	return EXIT_SUCCESS;
}
