#include "probes/net/traffic.h"

#include "base/clock.h"
#include "base/macros.h"
#include "probes/net/dns.h"
#include "wire/quality.h"

#include <arpa/inet.h>

/* These have no size or duration yet when they happen. A reset is an error, as in a log. */
#define CONNECT_QUALITY 0.5F
#define DNS_QUALITY 0.5F
#define RESET_QUALITY 0.8F

enum { EPHEMERAL_PORT_MIN = 32768 }; /* Linux's default; other systems start higher */

/* Every packet needs a note, and printf would take most of the probe's time. */
static char *put_number(char *out, uint32_t number)
{
	char digits[10];
	size_t n = 0;

	do
		digits[n++] = (char)('0' + number % 10);
	while (number /= 10);
	while (n)
		*out++ = digits[--n];
	return out;
}

static char *put_end(char *out, const struct packet *packet, const struct host *host, uint16_t port)
{
	if (packet->ip_version == 4) {
		for (size_t i = 12; i < sizeof(host->bytes); i++)
			out = put_number(stpcpy(out, i > 12 ? "." : ""), host->bytes[i]);
	} else {
		out = stpcpy(out, port ? "[" : "");
		inet_ntop(AF_INET6, host, out, INET6_ADDRSTRLEN);
		out = stpcpy(out + strlen(out), port ? "]" : "");
	}
	return port ? put_number(stpcpy(out, ":"), port) : out;
}

static char *put_route(char *out, const struct packet *packet)
{
	if (!packet->ip_version)
		return stpcpy(out, "not IP");
	out = put_end(out, packet, &packet->source, packet->source_port);
	return put_end(stpcpy(out, " > "), packet, &packet->destination, packet->destination_port);
}

static bool is_sent(const struct traffic *traffic, const struct packet *packet, bool is_from_opener)
{
	static const uint8_t loopback_mac[MAC_SIZE];

	if (packet->direction != DIRECTION_UNKNOWN)
		return packet->direction == DIRECTION_OUT;
	if (traffic->n_locals) {
		for (size_t i = 0; i < traffic->n_locals; i++)
			if (!memcmp(&traffic->locals[i], &packet->source, sizeof(struct host)))
				return packet->ip_version;
		return false;
	}
	if (packet->source_mac && !memcmp(packet->source_mac, loopback_mac, MAC_SIZE))
		return false;
	if (packet->source_mac && traffic->has_mac)
		return !memcmp(packet->source_mac, traffic->mac, MAC_SIZE);
	return is_from_opener;
}

/* The end that was called, whose port stays the same from one conversation to the next. Without a SYN to
 * tell, it is the one with the lower port, unless either could be ephemeral. */
static char *put_service(char *out, const struct packet *packet, const struct sighting *sighting)
{
	const uint16_t lower_port = MIN(packet->source_port, packet->destination_port);
	const bool is_destination = sighting->is_opener_sure || lower_port >= EPHEMERAL_PORT_MIN ||
	                                            packet->source_port == packet->destination_port
	                                    ? sighting->is_from_opener
	                                    : packet->destination_port == lower_port;

	if (!packet->ip_version || !lower_port)
		return out;
	return is_destination ? put_end(out, packet, &packet->destination, packet->destination_port)
	                      : put_end(out, packet, &packet->source, packet->source_port);
}

/* The event has the detail, and the start of the note. */
static void hear(const struct traffic *traffic, struct single_event *event, const char *type, float quality,
                 enum unit unit, const char *note_end)
{
	event->type = text_of(type);
	event->quality = quality;
	event->unit = unit;
	event->note.length = (size_t)(note_end - event->note.bytes);
	traffic->hear(traffic->context, event);
}

void traffic_take(struct traffic *traffic, const struct packet *packet)
{
	const struct sighting sighting =
		packet->ip_version ? flows_see(&traffic->flows, packet) : (struct sighting){ 0 };
	char note[WIRE_TEXT_MAX + 1], service[INET6_ADDRSTRLEN + sizeof("[]:65535")];
	char *route_end = put_route(note, packet);
	struct single_event event = { .note = { note, 0 },
		                      .detail = { service, (size_t)(put_service(service, packet, &sighting) -
		                                                    service) } };

	hear(traffic, &event, is_sent(traffic, packet, sighting.is_from_opener) ? "net.tx" : "net.rx",
	     quality_of_size(packet->size), UNIT_SIZE,
	     stpcpy(put_number(stpcpy(route_end, ", "), packet->size), " bytes"));
	if (sighting.is_connect)
		hear(traffic, &event, "net.connect", CONNECT_QUALITY, UNIT_NONE, route_end);
	if (packet->flags & TCP_RST)
		hear(traffic, &event, "net.reset", RESET_QUALITY, UNIT_NONE, route_end);
	if (sighting.is_retransmit) {
		const double stalled_s = (double)sighting.stalled_ns / NS_PER_S;
		const size_t room = sizeof(note) - (size_t)(route_end - note);

		hear(traffic, &event, "net.retransmit", quality_of_duration(stalled_s), UNIT_DURATION,
		     route_end + snprintf(route_end, room, ", after %.3f ms", 1000 * stalled_s));
		return;
	}
	for (size_t offset = 0; dns_next_query(packet, &offset, note);) {
		event.detail = text_shorten(text_of(note), DETAIL_MAX);
		hear(traffic, &event, "net.dns", DNS_QUALITY, UNIT_NONE, note + strlen(note));
	}
}
