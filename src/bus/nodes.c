#include "bus/nodes.h"

#include <arpa/inet.h>
#include <errno.h>

#define HOST_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._:%"

static bool skip_prefix(struct text *text, const char *prefix)
{
	const size_t length = strlen(prefix);

	if (text->length < length || strncasecmp(text->bytes, prefix, length) != 0)
		return false;
	*text = text_from(*text, length);
	return true;
}

/* "user:password:4222" must not pass for an IPv6 address, which messages would then show. */
static bool is_host(const char *host)
{
	char number[INET6_ADDRSTRLEN + 1];
	struct in6_addr unused;

	snprintf(number, sizeof(number), "%.*s", (int)strcspn(host, "%"), host);
	return !host[strspn(host, HOST_BYTES)] &&
	       (!strchr(host, ':') || inet_pton(AF_INET6, number, &unused) == 1);
}

static bool add_node(struct bus_nodes *nodes, struct text text)
{
	struct address *address = &nodes->address[nodes->length++];
	char string[BUS_NODE_TEXT_SIZE];
	struct problem unsaid;

	if (skip_prefix(&text, "tls://"))
		nodes->wants_tls = true;
	else
		skip_prefix(&text, "nats://");
	if (text.length && text.bytes[text.length - 1] == '/')
		text.length--;
	if (!text.length || text.length >= sizeof(string))
		return false;
	snprintf(string, sizeof(string), "%.*s", (int)text.length, text.bytes);
	if (address_parse(address, string, BUS_PORT, &unsaid))
		return false;
	if (!*address->host)
		strcpy(address->host, "localhost");
	return address->port && is_host(address->host);
}

int bus_nodes_parse(struct bus_nodes *nodes, const char *url, struct problem *problem)
{
	*nodes = (struct bus_nodes){ 0 };
	if (strchr(url, '@'))
		return problem_set(
			problem, -EINVAL,
			"a URL with credentials would show them in the process list: set NATS_USER "
			"and NATS_PASSWORD, or NATS_TOKEN (see earshot-nats(7))");
	for (const char *node = url;; node++) {
		const size_t length = strcspn(node, ",");

		if (nodes->length == BUS_NODES_MAX)
			return problem_set(problem, -EINVAL, "too many nodes: the limit is %d",
			                   BUS_NODES_MAX);
		if (!add_node(nodes, text_trim((struct text){ node, length })))
			return problem_set(
				problem, -EINVAL,
				"node %zu is not of the form nats://HOST[:PORT] or tls://HOST[:PORT]",
				nodes->length);
		node += length;
		if (!*node)
			return 0;
	}
}

int bus_check_url(const char *url, struct problem *problem)
{
	struct bus_nodes nodes;

	return bus_nodes_parse(&nodes, url, problem);
}

char *bus_node_format(const struct address *node, char out[BUS_NODE_TEXT_SIZE])
{
	const bool is_v6 = strchr(node->host, ':');

	snprintf(out, BUS_NODE_TEXT_SIZE, "%s%s%s:%u", is_v6 ? "[" : "", node->host, is_v6 ? "]" : "",
	         node->port);
	return out;
}
