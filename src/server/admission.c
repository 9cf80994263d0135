#include "server/admission.h"

/* Time for a late datagram's last cue to reach the ring before its first is due. */
#define LATE_MARGIN_NS (2 * NS_PER_MS)
/* Much further behind, the socket would overflow, and the kernel drops the quiet with the loud. */
#define BEHIND_NS (5 * NS_PER_MS)
#define FAR_BEHIND_NS (20 * NS_PER_MS)

/* Sums of enum thinning_cost. Thinning one source may take about a quarter of a core, or a quarter of
 * that while the receiver is behind. */
enum { MERGING_MAX = 1 << 19, MERGING_BEHIND_MAX = MERGING_MAX / 4 };

struct admission admission_decide(struct desk *desk, int64_t due_ns, int64_t now_ns)
{
	const int64_t late_ns = now_ns - due_ns;

	return (struct admission){
		.desk = desk,
		.now_ns = now_ns,
		.start_ns = late_ns > 0 ? now_ns + LATE_MARGIN_NS : due_ns,
		.is_late = late_ns > 0,
		.is_dropped = late_ns > LATE_MAX_NS || !desk->stage->is_live,
	};
}

void admission_weigh(struct admission *admission, struct text source, size_t n_parts, int64_t arrival_ns)
{
	struct desk *desk = admission->desk;
	/* All of the budget until the stage is half full, and none from three quarters. */
	const float room = 3 - 4 * stage_pressure(desk->stage);
	const int64_t waited_ns = admission->now_ns - arrival_ns;
	const float budget_share = MIN(room, waited_ns > FAR_BEHIND_NS ? 0.25F : 1);
	const bool is_behind = waited_ns > BEHIND_NS;

	admission->load = loads_find(desk->loads, source, admission->now_ns);
	admission->is_thinned = loads_add(desk->loads, admission->load, n_parts, budget_share);
	admission->is_shed = admission->is_thinned &&
	                     admission->load->merging > (float)(is_behind ? MERGING_BEHIND_MAX : MERGING_MAX);
}

static void witness(struct desk *desk, struct volley volley)
{
	insight_add(desk->insight, volley.whole);
	for (size_t i = 0; desk->recorder && i < volley.n_parts; i++)
		recorder_add(desk->recorder, &volley.parts[i]);
}

/* The stage counts the events that reach it. */
static void deliver(struct desk *desk, struct volley volley, int64_t now_ns)
{
	witness(desk, volley);

	const uint64_t n_silent = router_play_volley(desk->router, volley, now_ns);

	counters_add(&desk->counters, COUNT_PLAYED, n_silent);
	counters_add(&desk->counters, COUNT_LATE, volley.whole->is_late ? n_silent : 0);
}

void admission_deliver(void *context, const struct events *events, int64_t now_ns)
{
	deliver(context, volley_of(events), now_ns);
}

void admission_shed(const struct admission *admission, uint64_t n_events)
{
	counters_add(&admission->desk->counters, COUNT_RECEIVED, n_events);
	counters_add(&admission->desk->counters, COUNT_DROPPED, n_events);
}

void admission_play(const struct admission *admission, const struct events *events)
{
	struct desk *desk = admission->desk;
	struct events admitted = *events;
	enum thinning_cost cost = THINNING_OPENED;

	admitted.is_late = admission->is_late;
	counters_add(&desk->counters, COUNT_RECEIVED, events->count);
	if (admission->is_dropped) {
		counters_add(&desk->counters, COUNT_DROPPED, events->count);
		witness(desk, volley_of(events));
		router_count(desk->router, events, admission->now_ns);
	} else if (admission->is_thinned) {
		counters_add(&desk->counters, COUNT_THINNED, events->count);
		cost = thinning_add(desk->thinning, &admitted, admission->now_ns);
	} else {
		admission_deliver(desk, &admitted, admission->now_ns);
	}
	if (admission->is_thinned)
		admission->load->merging += (float)cost;
}

void admission_play_volley(const struct admission *admission, struct volley volley)
{
	if (admission->is_dropped || admission->is_thinned) {
		for (size_t i = 0; i < volley.n_parts; i++)
			admission_play(admission, &volley.parts[i]);
		return;
	}
	counters_add(&admission->desk->counters, COUNT_RECEIVED, volley.whole->count);
	deliver(admission->desk, volley, admission->now_ns);
}
