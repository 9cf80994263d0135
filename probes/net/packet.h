/* What a captured packet's headers say. No I/O; everything borrows from the packet. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum link { LINK_ETHERNET, LINK_COOKED, LINK_COOKED2, LINK_RAW, LINK_NULL, N_LINKS };
enum direction { DIRECTION_UNKNOWN, DIRECTION_IN, DIRECTION_OUT };

enum { MAC_SIZE = 6 };
enum { TCP_FIN = 1, TCP_SYN = 2, TCP_RST = 4, TCP_ACK = 16 };

struct raw_packet {
	const uint8_t *bytes;
	size_t n_captured;
	uint32_t size; /* on the wire, which may be more than was captured */
	int64_t time_ns;
};

/* An IPv4 address is held as ::ffff:A.B.C.D. */
struct host {
	uint8_t bytes[16];
};

/* A field is 0 if the packet has no such header, or was cut before it. */
struct packet {
	int64_t time_ns;
	uint32_t size; /* without the link's headers */
	enum direction direction;
	const uint8_t *source_mac;
	uint64_t path; /* tells sightings on different interfaces and VLANs apart */

	uint8_t ip_version;
	struct host source, destination;
	uint32_t id; /* of an IPv4 packet, or an IPv6 fragment */
	bool is_first_fragment, is_later_fragment;

	uint8_t protocol; /* IPPROTO_TCP, _UDP, or _ICMP for an error of either version; else 0 */
	uint16_t source_port, destination_port;
	uint32_t sequence, acknowledged;
	uint16_t window;
	uint8_t flags;

	const uint8_t *payload; /* of an ICMP error: the packet that it quotes */
	size_t n_payload_captured;
	uint32_t payload_size;
};

static inline uint16_t packet_u16(const uint8_t *bytes)
{
	return (uint16_t)(bytes[0] << 8 | bytes[1]);
}

struct host host_of_ipv4(const void *four_bytes);

/* Any bytes are a packet, if only of some size. */
void packet_parse(struct packet *packet, enum link link, const struct raw_packet *raw);
