#include "server/intake/admission.h"

/* Time for a late datagram's last cue to reach the ring before its first is due. */
#define LATE_MARGIN_NS (2 * NS_PER_MS)
/* Much further behind, the socket would overflow, and the kernel drops the quiet with the loud. */
#define BEHIND_NS (5 * NS_PER_MS)
#define FAR_BEHIND_NS (20 * NS_PER_MS)

/* Sums of enum thinning_cost. Thinning one source may take about a quarter of a core, or a quarter of
 * that while the receiver is behind. */
enum { MERGING_MAX = 1 << 19, MERGING_BEHIND_MAX = MERGING_MAX / 4 };

static void deliver(void *state, const struct events *events, int64_t now_ns)
{
	server_state_deliver(state, tick_group_of(events), true, now_ns);
}

bool admission_control_init(struct admission_control *control, struct server_state *state, uint64_t seed)
{
	*control = (struct admission_control){ state, loads_new(state->delay_ns, seed),
		                               thinning_new(deliver, state, seed) };
	return control->loads && control->thinning;
}

void admission_control_release(struct admission_control *control)
{
	thinning_free(control->thinning);
	loads_free(control->loads);
}

struct admission admission_decide(const struct admission_control *control, int64_t due_ns, int64_t now_ns)
{
	const int64_t late_ns = now_ns - due_ns;

	return (struct admission){
		.control = control,
		.now_ns = now_ns,
		.start_ns = late_ns > 0 && late_ns <= LATE_MAX_NS ? now_ns + LATE_MARGIN_NS : due_ns,
		.is_late = late_ns > 0,
		.is_dropped = late_ns > LATE_MAX_NS || !live_engine_is_live(control->state->live),
	};
}

void admission_weigh(struct admission *admission, struct text source, size_t n_parts, int64_t arrival_ns)
{
	const struct admission_control *control = admission->control;
	/* All of the budget until the live engine is half full, and none from three quarters. */
	const float room = 3 - 4 * live_engine_pressure(control->state->live);
	const int64_t waited_ns = admission->now_ns - arrival_ns;
	const float budget_share = MIN(room, waited_ns > FAR_BEHIND_NS ? 0.25F : 1);
	const bool is_behind = waited_ns > BEHIND_NS;

	admission->load = loads_find(control->loads, source, admission->now_ns);
	admission->is_thinned = loads_add(control->loads, admission->load, n_parts, budget_share);
	admission->is_shed = admission->is_thinned &&
	                     admission->load->merging > (float)(is_behind ? MERGING_BEHIND_MAX : MERGING_MAX);
	if (admission->is_shed)
		server_state_note_limit(control->state, BLIND_OVERLOAD, admission->now_ns);
}

void admission_shed(const struct admission *admission, uint64_t n_events)
{
	counters_add(&admission->control->state->counters, COUNT_RECEIVED, n_events);
	counters_add(&admission->control->state->counters, COUNT_DROPPED, n_events);
}

void admission_play(const struct admission *admission, const struct events *events)
{
	struct server_state *state = admission->control->state;
	struct events admitted = *events;
	enum thinning_cost cost = THINNING_OPENED;

	admitted.is_late = admission->is_late;
	counters_add(&state->counters, COUNT_RECEIVED, events->count);
	if (admission->is_dropped) {
		counters_add(&state->counters, COUNT_DROPPED, events->count);
		server_state_deliver(state, tick_group_of(events), false, admission->now_ns);
	} else if (admission->is_thinned) {
		counters_add(&state->counters, COUNT_THINNED, events->count);
		cost = thinning_add(admission->control->thinning, &admitted, admission->now_ns);
	} else {
		deliver(state, &admitted, admission->now_ns);
	}
	if (admission->is_thinned)
		admission->load->merging += (float)cost;
}

void admission_play_tick_group(const struct admission *admission, struct tick_group group)
{
	if (admission->is_dropped || admission->is_thinned) {
		for (size_t i = 0; i < group.n_parts; i++)
			admission_play(admission, &group.parts[i]);
		return;
	}
	counters_add(&admission->control->state->counters, COUNT_RECEIVED, group.whole->count);
	server_state_deliver(admission->control->state, group, true, admission->now_ns);
}
