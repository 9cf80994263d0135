#include "probes/log/moment.h"

#include "base/random.h"
#include "probes/log/matches.h"
#include "wire/batch.h"

#include <math.h>

enum { LINE_EVENTS_MAX = MATCHES_MAX + 2 };

bool moment_is_full(const struct moment *moment)
{
	return moment->n_events + LINE_EVENTS_MAX > MOMENT_EVENTS_MAX ||
	       moment->notes_length + (size_t)LINE_EVENTS_MAX * (WIRE_TEXT_MAX + DETAIL_MAX) >
	               MOMENT_NOTES_SIZE;
}

static struct text hold(struct moment *moment, struct text text)
{
	text = text_copy(moment->notes + moment->notes_length, text);
	moment->notes_length += text.length;
	return text;
}

void moment_add(void *context, struct single_event *event)
{
	struct moment *moment = context;

	type_units_apply(&moment->units, event);
	event->note = hold(moment, text_shorten(event->note, WIRE_TEXT_MAX));
	event->detail = hold(moment, event->detail);
	moment->events[moment->n_events++] = *event;
}

bool moment_play(struct moment *moment, struct probe *probe, int64_t span_ns)
{
	int64_t now_ns = clock_now_ns();
	double left = 1; /* of the span */

	for (size_t i = 0; i < moment->n_events; i++) {
		struct single_event *event = &moment->events[i];

		/* The earliest of so many uniform times. The first event keeps the stamp's own. */
		if (i)
			left *= pow(random_unit(&moment->random), 1 / (double)(moment->n_events - i));

		const int64_t time_ns = moment->start_ns + (int64_t)((1 - left) * (double)span_ns);

		if (time_ns > now_ns) {
			if (!probe_wait(probe, time_ns, NULL, 0))
				return false;
			now_ns = clock_now_ns();
		}
		event->time_ns = time_ns;
		probe_event(probe, event);
	}
	moment->n_events = moment->notes_length = 0;
	moment->start_ns += span_ns;
	moment->span_ns -= span_ns;
	return true;
}
