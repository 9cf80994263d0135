#include "server/intake/formats.h"

#include "base/random.h"
#include "wire/composer.h"

#include <inttypes.h>

/* Log counts cover a span of their own, which ends about when they are sent. */
static bool is_timed(const struct composer_events *events)
{
	return events->has_time && !events->span_ns;
}

/* The span of the timed events, cut at its start if it is too long. */
static struct batch_timing timing_of(struct composer_packet packet, int64_t arrival_ns)
{
	struct batch_timing timing = { .arrival_ns = arrival_ns };
	uint64_t first_ns = UINT64_MAX;
	uint64_t last_ns = 0;

	for (struct composer_events events; composer_next(&packet, &events);) {
		if (is_timed(&events)) {
			first_ns = MIN(first_ns, events.time_ns);
			last_ns = MAX(last_ns, events.time_ns);
			timing.has_events = true;
		}
	}
	timing.span_ns = (uint32_t)MIN(last_ns - first_ns, UINT32_MAX);
	timing.start_ns = last_ns - timing.span_ns;
	return timing;
}

/* The format names no sender, so its socket stands for it. */
static int64_t place(struct senders *senders, int64_t delay_ns, const struct endpoint *from,
                     const struct batch_timing *timing)
{
	char name[ENDPOINT_TEXT_SIZE];

	endpoint_format(from, name);
	return sender_clock_place(&senders_find(senders, random_hash(0, name, strlen(name)))->clock, timing,
	                          delay_ns);
}

bool format_read_composer(const struct admission_control *control, struct senders *senders,
                          const struct datagram *datagram, int64_t now_ns)
{
	struct composer_packet packet;
	char host[ENDPOINT_TEXT_SIZE];
	char note[32];

	if (composer_decode(&packet, datagram->bytes, datagram->size))
		return false;

	const struct batch_timing timing = timing_of(packet, datagram->arrival_ns);
	const struct text source = text_of(endpoint_format_host(datagram->from, host));
	struct admission untimed =
		admission_decide(control, datagram->arrival_ns + control->state->delay_ns, now_ns);
	struct admission timed =
		timing.has_events
			? admission_decide(control,
	                                   place(senders, control->state->delay_ns, datagram->from, &timing),
	                                   now_ns)
			: untimed;
	size_t n_parts = 0;
	uint64_t n_events = 0;
	struct composer_packet counted = packet;

	for (struct composer_events next; composer_next(&counted, &next); n_parts++)
		n_events = saturating_add(n_events, next.count);
	admission_weigh(&untimed, source, n_parts, datagram->arrival_ns);
	admission_weigh(&timed, source, 0, datagram->arrival_ns);
	if (untimed.is_shed) {
		admission_shed(&untimed, n_events);
		return true;
	}
	for (struct composer_events next; composer_next(&packet, &next);) {
		const struct admission *admission = is_timed(&next) ? &timed : &untimed;
		const uint64_t offset_ns =
			is_timed(&next) ? MAX(next.time_ns, timing.start_ns) - timing.start_ns : 0;
		const int note_length = next.has_size ? sprintf(note, "%" PRIu64 " bytes", next.size) : 0;

		admission_play(admission, &(struct events){
						  .type = text_of(next.type),
						  .source = source,
						  .note = { note, (size_t)note_length },
						  .start_ns = admission->start_ns + (int64_t)offset_ns,
						  .span_ns = next.span_ns,
						  .count = next.count,
						  .mean = next.quality,
						  .peak = next.quality,
						  .unit = next.has_size ? UNIT_SIZE : UNIT_NONE,
					  });
	}
	return true;
}
