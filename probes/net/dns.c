#include "probes/net/dns.h"

#include "base/macros.h"

#include <netinet/in.h>

enum { DNS_PORT = 53, MULTICAST_DNS_PORT = 5353, HEADER_SIZE = 12, LENGTH_SIZE = 2, LABEL_MAX = 63 };
enum { RESPONSE_AND_OPCODE_MASK = 0xf8, NAME_ROOM = WIRE_TEXT_MAX - 2 };

static size_t spell(char out[5], uint8_t byte)
{
	if (byte <= ' ' || byte > '~' || byte == '.' || byte == '\\')
		return (size_t)snprintf(out, 5, "\\%03u", byte);
	*out = (char)byte;
	return 1;
}

/* The first name of a message has nothing before it to point to, so it is never compressed. */
static bool read_name(const uint8_t *bytes, size_t n_captured, bool is_cut, char name[WIRE_TEXT_MAX + 1])
{
	size_t length = 0, label_left = 0;

	for (size_t i = 0; i < n_captured; i++) {
		char piece[5] = ".";
		size_t n = length ? 1 : 0;

		if (label_left) {
			n = spell(piece, bytes[i]);
			label_left--;
		} else if (bytes[i] > LABEL_MAX) {
			return false;
		} else if (bytes[i]) {
			label_left = bytes[i];
		} else {
			stpcpy(name + length, length ? "" : ".");
			return true;
		}
		if (length + n > NAME_ROOM) {
			is_cut = true;
			break;
		}
		memcpy(name + length, piece, n);
		length += n;
	}
	stpcpy(name + MIN(length, WIRE_TEXT_MAX - strlen("...")), "...");
	return is_cut;
}

bool dns_next_query(const struct packet *packet, size_t *offset, char name[WIRE_TEXT_MAX + 1])
{
	const size_t start = *offset + (packet->protocol == IPPROTO_TCP ? LENGTH_SIZE : 0);

	if (packet->destination_port != DNS_PORT && packet->destination_port != MULTICAST_DNS_PORT)
		return false;
	if (start + HEADER_SIZE > packet->n_payload_captured)
		return false;

	const uint8_t *message = packet->payload + start;
	const size_t size =
		packet->protocol == IPPROTO_TCP ? packet_u16(message - LENGTH_SIZE) : packet->payload_size;
	const size_t n_captured = MIN(size, packet->n_payload_captured - start);

	*offset = start + size;
	return size > HEADER_SIZE && !(message[2] & RESPONSE_AND_OPCODE_MASK) && packet_u16(message + 4) &&
	       read_name(message + HEADER_SIZE, n_captured - HEADER_SIZE, n_captured < size, name);
}
