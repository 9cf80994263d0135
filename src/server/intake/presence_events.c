#include "server/intake/presence_events.h"

#include "server/intake/admission.h"

#define LOST_QUALITY 1.0F
#define BACK_QUALITY 0.5F

void presence_events_raise(void *context, const struct presence_change *change, int64_t now_ns)
{
	const struct admission_control *control = context;
	const struct admission admission =
		admission_decide(control, now_ns + control->state->delay_ns, now_ns);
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
