/* Anyone on a network chooses its packets. The first byte picks the link and how much was left uncaptured. */
#include "probes/net/own.h"
#include "probes/net/traffic.h"
#include "wire/batch.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void hear(void *context, const struct single_event *event)
{
	const struct text note = event->note;

	(void)context;
	assert(event->type.length && event->quality >= 0 && event->quality <= 1);
	assert(note.length <= WIRE_TEXT_MAX && event->detail.length <= DETAIL_MAX);
	for (size_t i = 0; i < note.length; i++)
		assert(note.bytes[i] >= ' ' && note.bytes[i] <= '~');
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct own own;
	static struct traffic traffic;
	struct packet packet;

	if (!size)
		return 0;

	const struct raw_packet raw = { data + 1, size - 1, (uint32_t)size - 1 + data[0] / N_LINKS, 0 };

	packet_parse(&packet, (enum link)(data[0] % N_LINKS), &raw);
	assert(packet.size <= raw.size && packet.n_payload_captured <= packet.payload_size);
	assert(!packet.payload || packet.payload + packet.n_payload_captured <= data + size);
	traffic.hear = hear;
	if (!own_claims(&own, &packet))
		traffic_take(&traffic, &packet);
	return 0;
}
