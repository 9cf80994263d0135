#include "probes/net/packet.h"

#include "base/macros.h"
#include "base/random.h"

#include <linux/if_ether.h>
#include <netinet/icmp6.h>
#include <netinet/in.h>
#include <netinet/ip.h>
#include <netinet/ip_icmp.h>
#include <netpacket/packet.h>
#include <string.h>

enum { IPV4_SIZE = 20, IPV6_SIZE = 40, EXTENSION_SIZE = 8, TCP_SIZE = 20, UDP_SIZE = 8, ICMP_SIZE = 8 };
enum { COOKED_SIZE = 16, COOKED2_SIZE = 20, NULL_SIZE = 4, VLAN_SIZE = 4, VLAN_ID_MASK = 0xfff };

/* The rest of a packet. n_captured is never more than size. */
struct rest {
	const uint8_t *at;
	size_t n_captured, size;
};

static uint32_t read_u32(const uint8_t *bytes)
{
	return (uint32_t)packet_u16(bytes) << 16 | packet_u16(bytes + 2);
}

/* NULL, with nothing taken, if that many bytes were not captured. */
static const uint8_t *take(struct rest *rest, size_t n)
{
	const uint8_t *bytes = rest->at;

	if (n > rest->n_captured)
		return NULL;
	*rest = (struct rest){ bytes + n, rest->n_captured - n, rest->size - n };
	return bytes;
}

/* Cuts off the link's padding. A length of 0 is that of a packet that the hardware has yet to split. */
static void limit(struct rest *rest, size_t length)
{
	if (length)
		rest->size = MIN(rest->size, length);
	rest->n_captured = MIN(rest->n_captured, rest->size);
}

struct host host_of_ipv4(const void *four_bytes)
{
	struct host host = { .bytes = { [10] = 0xff, [11] = 0xff } };

	memcpy(host.bytes + 12, four_bytes, 4);
	return host;
}

static bool take_tcp(struct packet *packet, struct rest *rest)
{
	const uint8_t *header = take(rest, TCP_SIZE);
	const size_t length = header ? 4U * (header[12] >> 4) : 0;

	if (length < TCP_SIZE || length - TCP_SIZE > rest->size)
		return false;
	if (!take(rest, length - TCP_SIZE)) /* a short snapshot ends among the options */
		*rest = (struct rest){ rest->at, 0, rest->size - (length - TCP_SIZE) };
	packet->sequence = read_u32(header + 4);
	packet->acknowledged = read_u32(header + 8);
	packet->flags = header[13];
	packet->window = packet_u16(header + 14);
	return true;
}

static bool is_icmp_error(uint8_t protocol, uint8_t type)
{
	if (protocol == IPPROTO_ICMPV6)
		return !(type & ICMP6_INFOMSG_MASK);
	return protocol == IPPROTO_ICMP && (type == ICMP_DEST_UNREACH || type == ICMP_REDIRECT ||
	                                    type == ICMP_TIME_EXCEEDED || type == ICMP_PARAMETERPROB);
}

static void parse_transport(struct packet *packet, uint8_t protocol, struct rest rest)
{
	const uint8_t *header = rest.at;

	if (packet->is_later_fragment)
		return;
	if ((protocol == IPPROTO_TCP && take_tcp(packet, &rest)) ||
	    (protocol == IPPROTO_UDP && take(&rest, UDP_SIZE))) {
		packet->protocol = protocol;
		packet->source_port = packet_u16(header);
		packet->destination_port = packet_u16(header + 2);
	} else if (take(&rest, ICMP_SIZE) && is_icmp_error(protocol, header[0])) {
		packet->protocol = IPPROTO_ICMP;
	} else {
		return;
	}
	packet->payload = rest.at;
	packet->n_payload_captured = rest.n_captured;
	packet->payload_size = (uint32_t)rest.size;
}

static void note_fragment(struct packet *packet, unsigned offset, bool has_more)
{
	packet->is_first_fragment = !offset && has_more;
	packet->is_later_fragment = offset != 0;
}

static void parse_ipv4(struct packet *packet, struct rest rest)
{
	const uint8_t *header = rest.at;
	const size_t length = 4U * (header[0] & 15);
	const uint16_t fragment = packet_u16(header + 6);

	if (length < IPV4_SIZE)
		return;
	limit(&rest, packet_u16(header + 2));
	packet->ip_version = 4;
	packet->size = (uint32_t)rest.size;
	packet->source = host_of_ipv4(header + 12);
	packet->destination = host_of_ipv4(header + 16);
	packet->id = packet_u16(header + 4);
	note_fragment(packet, fragment & IP_OFFMASK, fragment & IP_MF);
	if (take(&rest, length))
		parse_transport(packet, header[9], rest);
}

static bool is_extension(uint8_t protocol)
{
	return protocol == IPPROTO_HOPOPTS || protocol == IPPROTO_ROUTING || protocol == IPPROTO_FRAGMENT ||
	       protocol == IPPROTO_DSTOPTS || protocol == IPPROTO_AH;
}

static void parse_ipv6(struct packet *packet, struct rest rest)
{
	const uint8_t *header = take(&rest, IPV6_SIZE);

	if (!header)
		return;

	uint8_t protocol = header[6];

	limit(&rest, packet_u16(header + 4));
	packet->ip_version = 6;
	packet->size = (uint32_t)(IPV6_SIZE + rest.size);
	memcpy(&packet->source, header + 8, sizeof(struct host));
	memcpy(&packet->destination, header + 24, sizeof(struct host));
	while (is_extension(protocol) && !packet->is_later_fragment) {
		header = take(&rest, EXTENSION_SIZE);
		if (!header)
			return;
		if (protocol == IPPROTO_FRAGMENT) {
			note_fragment(packet, packet_u16(header + 2) >> 3, header[3] & 1);
			packet->id = read_u32(header + 4);
		} else if (!take(&rest, (size_t)header[1] * (protocol == IPPROTO_AH ? 4 : 8))) {
			return;
		}
		protocol = header[0];
	}
	parse_transport(packet, protocol, rest);
}

static void note_cooked(struct packet *packet, uint32_t interface, uint16_t kind)
{
	packet->direction = kind == PACKET_OUTGOING ? DIRECTION_OUT : DIRECTION_IN;
	/* With no interface named, the kind still tells a bridge from its port. */
	packet->path = interface ? (uint64_t)interface << 16 : kind;
}

/* Returns the EtherType of what follows, or 0. IP of either version is ETH_P_IP where the link is silent. */
static uint16_t take_link(struct packet *packet, enum link link, struct rest *rest)
{
	static const size_t sizes[N_LINKS] = { [LINK_ETHERNET] = ETH_HLEN,
		                               [LINK_COOKED] = COOKED_SIZE,
		                               [LINK_COOKED2] = COOKED2_SIZE,
		                               [LINK_NULL] = NULL_SIZE };
	const uint8_t *header = take(rest, sizes[link]);

	if (!header)
		return 0;
	switch (link) {
	case LINK_ETHERNET:
		packet->source_mac = header + MAC_SIZE;
		return packet_u16(header + 12);
	case LINK_COOKED:
		note_cooked(packet, 0, packet_u16(header));
		return packet_u16(header + 14);
	case LINK_COOKED2:
		note_cooked(packet, read_u32(header + 4), header[10]);
		return packet_u16(header);
	default: /* a null link's number for IPv6 depends on the system that wrote it */
		return ETH_P_IP;
	}
}

void packet_parse(struct packet *packet, enum link link, const struct raw_packet *raw)
{
	struct rest rest = { raw->bytes, MIN(raw->n_captured, raw->size), raw->size };

	*packet = (struct packet){ .time_ns = raw->time_ns };

	uint16_t type = take_link(packet, link, &rest);

	while (type == ETH_P_8021Q || type == ETH_P_8021AD || type == ETH_P_QINQ1) {
		const uint8_t *tag = take(&rest, VLAN_SIZE);

		if (!tag)
			break;
		packet->path = random_mix(packet->path) + (packet_u16(tag) & VLAN_ID_MASK);
		type = packet_u16(tag + 2);
	}
	packet->size = (uint32_t)rest.size;
	if ((type != ETH_P_IP && type != ETH_P_IPV6) || rest.n_captured < IPV4_SIZE)
		return;
	if (rest.at[0] >> 4 == 4)
		parse_ipv4(packet, rest);
	else if (rest.at[0] >> 4 == 6)
		parse_ipv6(packet, rest);
}
