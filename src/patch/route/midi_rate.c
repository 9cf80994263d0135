#include "patch/route/midi_rate.h"

#include "base/clock.h"
#include "base/macros.h"
#include "engine/midi.h"

#include <math.h>

#define FULL_RATE 20000.0
#define MEMORY_S 0.3
/* One event has no rate, so it is taken to have had this long to itself. */
#define FIRST_EVENT_S 0.25
/* They have stopped once a few have been missed. */
#define MISSED_EVENTS 4
#define HOLD_MIN_S 0.25
#define HOLD_MAX_S 10.0
#define FULL_FALL_S 0.5

void midi_rate_add(struct midi_rate *rate, const struct events *events)
{
	const int64_t end_ns = events->start_ns + events->span_ns;
	const double passed_s = (double)(end_ns - rate->end_ns) / NS_PER_S;

	if (rate->seconds == 0 || (double)(events->start_ns - rate->end_ns) / NS_PER_S > HOLD_MAX_S) {
		*rate = (struct midi_rate){ 0, MAX((double)events->span_ns / NS_PER_S, FIRST_EVENT_S),
			                    end_ns };
	} else if (passed_s > 0) {
		const double kept = exp(-passed_s / MEMORY_S);

		*rate = (struct midi_rate){ rate->n_events * kept, rate->seconds * kept + passed_s, end_ns };
	}
	/* Or one vast count would hold the controller at its top for many seconds. */
	rate->n_events = MIN(rate->n_events + (double)events->count, 2 * FULL_RATE * rate->seconds);
}

uint8_t midi_rate_value(const struct midi_rate *rate, int64_t now_ns)
{
	if (rate->n_events == 0)
		return 0;

	const double per_s = rate->n_events / rate->seconds;
	const double level = CLAMP(log1p(per_s) / log1p(FULL_RATE), 1.0 / MIDI_VALUE_MAX, 1);
	const double hold_s = CLAMP(MISSED_EVENTS / per_s, HOLD_MIN_S, HOLD_MAX_S);
	const double stopped_s = MAX((double)(now_ns - rate->end_ns) / NS_PER_S - hold_s, 0);

	return (uint8_t)lround(MIDI_VALUE_MAX * MAX(level - stopped_s / FULL_FALL_S, 0));
}
