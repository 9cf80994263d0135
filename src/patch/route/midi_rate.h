/* The rate of the events that go to one MIDI controller, as its value. Quicker than a cog's own rate, since
 * it is played rather than read. */
#pragma once

#include "wire/events.h"

/* Starts as zeros. */
struct midi_rate {
	double n_events, seconds; /* both fade, so that the latest count for most */
	int64_t end_ns;           /* of the latest */
};

void midi_rate_add(struct midi_rate *rate, const struct events *events);

/* Logarithmic, to 127 at 20,000 a second. 0 once they have stopped. now_ns is on the events' clock. */
uint8_t midi_rate_value(const struct midi_rate *rate, int64_t now_ns);
