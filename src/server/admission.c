#include "server/admission.h"

/* Time for a late datagram's last cue to reach the ring before its first is due. */
#define LATE_MARGIN_NS (2 * NS_PER_MS)

struct admission admission_decide(struct desk *desk, int64_t due_ns, int64_t now_ns)
{
	return (struct admission){
		.desk = desk,
		.now_ns = now_ns,
		.start_ns = due_ns < now_ns ? now_ns + LATE_MARGIN_NS : due_ns,
		.is_late = due_ns<now_ns, .is_dropped = now_ns - due_ns> LATE_MAX_NS || !desk->stage->is_live,
	};
}

void admission_play(const struct admission *admission, const struct events *events)
{
	struct desk *desk = admission->desk;

	counters_add(&desk->counters, COUNT_RECEIVED, events->count);
	insight_add(desk->insight, events);
	if (desk->recorder)
		recorder_add(desk->recorder, events);
	if (admission->is_dropped) {
		counters_add(&desk->counters, COUNT_DROPPED, events->count);
		router_count(desk->router, events, admission->now_ns);
		return;
	}
	if (admission->is_late)
		counters_add(&desk->counters, COUNT_LATE, events->count);
	counters_add(&desk->counters, COUNT_PLAYED, router_play(desk->router, events, admission->now_ns));
}
