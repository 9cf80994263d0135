/* earshot-net: packets, connections, resets, retransmits and DNS queries, through libpcap. */
#include "probes/net/feed.h"

#include "net/address.h"

#include <arpa/inet.h>
#include <stdlib.h>

enum { INTERFACE, READ, LOCAL, IGNORE_PORT };

static const struct option_spec option_specs[] = {
	[INTERFACE] = { "interface", 'i', "IFACE", "listen on that interface (any)" },
	[READ] = { "read", 'r', "FILE", "play a capture by its own timestamps; - is standard input" },
	[LOCAL] = { "local", 0, "IP", "count packets from that address as sent; may be repeated" },
	[IGNORE_PORT] = { "ignore-port", 0, "PORT", "take that port for one of Earshot's; may be repeated" },
};

static const char *interface, *path;
static struct feed feed;

static void add_local(const struct options *options)
{
	struct in_addr ipv4;

	if (feed.traffic.n_locals == TRAFFIC_LOCALS_MAX)
		options_refuse(options, "--local can be given at most %d times", TRAFFIC_LOCALS_MAX);

	struct host *host = &feed.traffic.locals[feed.traffic.n_locals++];

	if (inet_pton(AF_INET, options->value, &ipv4) == 1)
		*host = host_of_ipv4(&ipv4);
	else if (inet_pton(AF_INET6, options->value, host) != 1)
		options_refuse(options, "--local takes an IPv4 or IPv6 address, not \"%s\"", options->value);
}

static void take_option(const struct options *options, int index)
{
	if (index == LOCAL) {
		add_local(options);
	} else if (index == IGNORE_PORT) {
		const long port = options_integer(options, 1, UINT16_MAX);

		feed.own.is_udp_port[port] = feed.own.is_tcp_port[port] = true;
	} else if (!*options->value) {
		options_refuse(options, "--%s needs a value", options->spec->name);
	} else if (interface || path) {
		options_refuse(options, "give one interface or one file");
	} else {
		*(index == READ ? &path : &interface) = options->value;
	}
}

/* A filter may come as one word or as many. */
static void take_operands(const struct options *options)
{
	char *filter;
	size_t size;
	FILE *stream = open_memstream(&filter, &size);

	for (size_t i = 0; stream && options->operands[i]; i++)
		fprintf(stream, "%s%s", i ? " " : "", options->operands[i]);
	if (!stream || fclose(stream))
		exit(report_failure("out of memory"));
	feed.filter = filter;
}

static void learn_own_ports(const struct endpoint *server)
{
	const char *usual_server = getenv("EARSHOT_SERVER"), *ssh = getenv("SSH_CONNECTION");
	struct address address;
	struct problem problem;

	feed.own.is_udp_port[EVENTS_PORT] = feed.own.is_udp_port[OSC_PORT] = true;
	if (usual_server && !address_parse(&address, usual_server, EVENTS_PORT, &problem))
		feed.own.is_udp_port[address.port] = true;
	if (server)
		feed.own.is_udp_port[endpoint_port(server)] = true;
	else if (ssh)
		own_add_ssh_connection(&feed.own, ssh);
}

static void hear(void *probe, const struct single_event *untimed)
{
	struct single_event event = *untimed;

	event.time_ns = feed.time_ns;
	probe_event(probe, &event);
}

static int run(struct probe *probe)
{
	feed.probe = feed.traffic.context = probe;
	feed.traffic.hear = hear;
	learn_own_ports(probe_server(probe));
	return path ? feed_replay(&feed, path) : feed_live(&feed, interface ? interface : "any");
}

const struct probe_kind probe_kind = {
	.usage = {
		.name = "earshot-net",
		.synopsis = "[OPTION]... [FILTER]",
		.about = "Send the packets, connections, resets, retransmits and DNS queries of a network.",
		.options = option_specs,
		.n_options = COUNT_OF(option_specs),
		.epilogue = "FILTER is as for tcpdump, such as \"tcp port 443\": see pcap-filter(7).\n",
	},
	.take_option = take_option,
	.take_operands = take_operands,
	.run = run,
};
