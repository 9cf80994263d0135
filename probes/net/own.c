#include "probes/net/own.h"

#include "base/macros.h"
#include "base/random.h"
#include "wire/batch.h"

#include <netinet/in.h>
#include <stdlib.h>

void own_add_ssh_connection(struct own *own, const char *connection)
{
	char ports[2][6];

	if (sscanf(connection, "%*s %5[0-9] %*s %5[0-9]", ports[0], ports[1]) != 2)
		return;
	for (size_t i = 0; i < COUNT_OF(ports); i++)
		own->pipe_ports[i] = (uint16_t)strtoul(ports[i], NULL, 10);
}

/* A bundle, or an address padded to four bytes and then a list of types. */
static bool is_osc(const uint8_t *bytes, size_t size)
{
	static const char bundle[] = "#bundle";
	const size_t types_at = (strnlen((const char *)bytes, size) + 4) / 4 * 4;

	if (size >= sizeof(bundle) && !memcmp(bytes, bundle, sizeof(bundle)))
		return true;
	return types_at < size && bytes[0] == '/' && !bytes[types_at - 1] && bytes[types_at] == ',';
}

static bool is_own_transport(const struct own *own, const struct packet *packet)
{
	const uint16_t from = packet->source_port, to = packet->destination_port, *ends = own->pipe_ports;

	if (packet->protocol == IPPROTO_UDP)
		return own->is_udp_port[from] || own->is_udp_port[to] ||
		       wire_is_batch(packet->payload, packet->n_payload_captured) ||
		       is_osc(packet->payload, packet->n_payload_captured);
	if (packet->protocol != IPPROTO_TCP)
		return false;
	return own->is_tcp_port[from] || own->is_tcp_port[to] ||
	       (ends[0] && ((from == ends[0] && to == ends[1]) || (from == ends[1] && to == ends[0])));
}

/* While the server is down, each batch is answered with "port unreachable". */
static bool quotes_own(const struct own *own, const struct packet *error)
{
	const struct raw_packet raw = { error->payload, error->n_payload_captured, error->payload_size, 0 };
	struct packet quoted;

	packet_parse(&quoted, LINK_RAW, &raw);
	return is_own_transport(own, &quoted);
}

static uint64_t hash_datagram(const struct packet *packet)
{
	const uint64_t hash = random_hash(packet->id, (const char *)&packet->source, sizeof(struct host));

	return random_hash(hash, (const char *)&packet->destination, sizeof(struct host));
}

static bool continues_own(const struct own *own, const struct packet *fragment)
{
	const uint64_t hash = hash_datagram(fragment);

	for (size_t i = 0; i < MIN(own->n_fragmented, OWN_FRAGMENTED_MAX); i++)
		if (own->fragmented[i] == hash)
			return true;
	return false;
}

bool own_claims(struct own *own, const struct packet *packet)
{
	if (packet->is_later_fragment)
		return continues_own(own, packet);
	if (packet->protocol == IPPROTO_ICMP)
		return quotes_own(own, packet);
	if (!is_own_transport(own, packet))
		return false;
	if (packet->is_first_fragment)
		own->fragmented[own->n_fragmented++ % OWN_FRAGMENTED_MAX] = hash_datagram(packet);
	return true;
}
