#include "server/roll_call.h"

#include "server/admission.h"

#define LOST_QUALITY 1.0F
#define BACK_QUALITY 0.5F

/* The receiver may take the lock between rounds, and what is left waits for the next call. */
enum { ROUNDS_MAX = 16 };

void roll_call_raise(void *context, const struct presence_news *news, int64_t now_ns)
{
	struct desk *desk = context;
	const struct admission admission = admission_decide(desk, now_ns + desk->delay_ns, now_ns);
	const double silent_s = (double)(now_ns - news->last_heard_ns) / NS_PER_S;
	const float quality = news->is_back ? BACK_QUALITY : LOST_QUALITY;
	char note[WIRE_TEXT_MAX];

	if (news->is_back)
		snprintf(note, sizeof(note), "heard again after %.1f s of silence", silent_s);
	else
		snprintf(note, sizeof(note), "silent for %.1f s, with no goodbye%s", silent_s,
		         news->was_deaf ? " (the server's socket overflowed meanwhile)" : "");

	const struct events events = {
		.type = text_of(news->is_back ? LIVENESS_BACK_TYPE : LIVENESS_LOST_TYPE),
		.source = news->source,
		.note = text_of(note),
		.start_ns = admission.start_ns,
		.count = 1,
		.mean = quality,
		.peak = quality,
	};

	admission_play(&admission, &events);
}

void roll_call_tend(struct desk *desk, int64_t now_ns)
{
	bool has_more = true;

	for (int round = 0; has_more && round < ROUNDS_MAX; round++) {
		desk_lock(desk);

		const uint64_t n_received = desk->counters.of[COUNT_RECEIVED];

		has_more = presence_advance(desk->presence, now_ns, desk->n_socket_drops);
		if (desk->counters.of[COUNT_RECEIVED] != n_received)
			router_flush(desk->router);
		desk_unlock(desk);
	}
}
