#include "wire/plain.h"

#include "base/macros.h"
#include "wire/batch.h"
#include "wire/quality.h"

#include <errno.h>

int wire_plain_count(const uint8_t *datagram, size_t size)
{
	struct bincode_reader reader = { .at = datagram, .left = size };

	if (!size || size % WIRE_PLAIN_EVENT_SIZE || size > WIRE_DATAGRAM_MAX)
		return -EBADMSG;
	while (reader.left)
		if (bincode_read_u32(&reader) > UINT16_MAX || isnan(bincode_read_f32(&reader)))
			return -EBADMSG;
	return (int)(size / WIRE_PLAIN_EVENT_SIZE);
}

struct wire_plain_streak wire_plain_streak(const uint8_t *datagram, size_t size, size_t index)
{
	const size_t offset = index * WIRE_PLAIN_EVENT_SIZE;
	struct bincode_reader reader = { .at = datagram + offset, .left = size - offset };
	const uint32_t tag = bincode_read_u32(&reader);
	struct wire_plain_streak streak = { 0 };
	double sum = 0;

	do {
		const float quality = quality_clamp(bincode_read_f32(&reader));

		streak.length++;
		streak.peak = MAX(streak.peak, quality);
		sum += quality;
	} while (reader.left && bincode_read_u32(&reader) == tag);
	streak.mean = (float)(sum / (double)streak.length);
	return streak;
}

struct wire_plain_event wire_plain_event(const uint8_t *datagram, size_t index)
{
	static const struct wire_plain_event named[] = { { .type = "actor.message" }, { .type = "fs.io" } };
	struct bincode_reader reader = { .at = datagram + index * WIRE_PLAIN_EVENT_SIZE,
		                         .left = WIRE_PLAIN_EVENT_SIZE };
	const uint32_t tag = bincode_read_u32(&reader);
	struct wire_plain_event event;

	if (tag < COUNT_OF(named))
		event = named[tag];
	else
		snprintf(event.type, sizeof(event.type), "type.%u", tag);
	event.quality = quality_clamp(bincode_read_f32(&reader));
	return event;
}
