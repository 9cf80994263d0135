#include "server/intake/presence_events.h"

#include "server/intake/admission.h"

#define LOST_QUALITY 1.0F
#define BACK_QUALITY 0.5F

/* The receiver may take the lock between rounds, and what is left waits for the next call. */
enum { ROUNDS_MAX = 16 };

void presence_events_raise(void *context, const struct presence_change *change, int64_t now_ns)
{
	struct server_state *state = context;
	const struct admission admission = admission_decide(state, now_ns + state->delay_ns, now_ns);
	const double silent_s = (double)(now_ns - change->last_heard_ns) / NS_PER_S;
	const float quality = change->is_back ? BACK_QUALITY : LOST_QUALITY;
	char note[WIRE_TEXT_MAX];

	if (change->is_back)
		snprintf(note, sizeof(note), "heard again after %.1f s of silence", silent_s);
	else
		snprintf(note, sizeof(note), "silent for %.1f s, with no goodbye%s", silent_s,
		         change->was_deaf ? " (the server's socket overflowed meanwhile)" : "");

	const struct events events = {
		.type = text_of(change->is_back ? LIVENESS_BACK_TYPE : LIVENESS_LOST_TYPE),
		.source = change->source,
		.note = text_of(note),
		.start_ns = admission.start_ns,
		.count = 1,
		.mean = quality,
		.peak = quality,
	};

	admission_play(&admission, &events);
}

void presence_events_tend(struct server_state *state, int64_t now_ns)
{
	bool has_more = true;

	for (int round = 0; has_more && round < ROUNDS_MAX; round++) {
		server_state_lock(state);

		const uint64_t n_received = state->counters.of[COUNT_RECEIVED];

		has_more = presence_advance(state->presence, now_ns, state->n_socket_drops);
		if (state->counters.of[COUNT_RECEIVED] != n_received)
			router_flush(state->router);
		server_state_unlock(state);
	}
}
