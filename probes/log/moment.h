/* The events of lines that share a timestamp. A log that counts in seconds has a second's worth in one, and
 * playing them at once would invent a beat, so they are held, and then scattered over it in order. */
#pragma once

#include "probes/log/type_units.h"
#include "probes/probe.h"

enum { MOMENT_EVENTS_MAX = 128 * 1024, MOMENT_NOTES_SIZE = 8 * 1024 * 1024 };

/* Starts zeroed. */
struct moment {
	int64_t start_ns, span_ns;
	uint64_t random;
	struct type_units units;
	size_t n_events, notes_length;
	struct single_event events[MOMENT_EVENTS_MAX];
	char notes[MOMENT_NOTES_SIZE]; /* and details */
};

/* Whether it must be played before another line's events are added. */
bool moment_is_full(const struct moment *moment);

/* An event sink, whose context is the moment. */
void moment_add(void *context, struct single_event *event);

/* Plays and forgets its events, over that much of its span. Returns false when it is time to stop. */
bool moment_play(struct moment *moment, struct probe *probe, int64_t span_ns);
