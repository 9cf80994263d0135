#include "cli/export/midi_take.h"

#include "base/clock.h"
#include "base/macros.h"
#include "engine/midi_schedule.h"

#include <errno.h>
#include <stdlib.h>

static bool reserve(struct midi_take *take, size_t capacity)
{
	struct smf_event *events = reallocarray(take->events, capacity, sizeof(*events));

	if (!events) {
		take->error = -ENOMEM;
		return false;
	}
	take->events = events;
	take->capacity = capacity;
	return true;
}

void midi_take_add(struct midi_take *take, struct smf_event event)
{
	if (take->length == MIDI_TAKE_EVENTS_MAX)
		take->error = -E2BIG;
	else if (take->length < take->capacity || reserve(take, 2 * take->capacity + 1024))
		take->events[take->length++] = event;
}

/* A note takes the place of the one that held its slot in the same window. */
static void take_note(void *context, const struct midi_note *note)
{
	struct midi_cable *cable = context;
	struct midi_take *take = cable->take;
	const uint32_t holder = cable->holder[note->slot];
	const struct smf_event event =
		midi_take_event(note->start_ns, cable->track, MIDI_NOTE_ON, note->key, note->velocity);

	if (holder && take->events[holder - 1].ns / MIDI_WINDOW_NS == note->start_ns / MIDI_WINDOW_NS) {
		take->events[holder - 1] = event;
		return;
	}
	midi_take_add(take, event);
	cable->holder[note->slot] = (uint32_t)take->length;
}

void midi_take_play(struct midi_take *take, struct midi_cable *cable, uint16_t track, uint16_t key,
                    const struct events *events)
{
	cable->notes.sink = take_note;
	cable->notes.context = cable;
	cable->take = take;
	cable->track = track;
	/* As in live play they are known ahead, so a loud one can still displace those just before it. */
	midi_notes_add(&cable->notes, key, events, events->start_ns - MIDI_WINDOW_NS);
}

/* At one instant ends come first, and of two notes on a key the louder comes last. */
static int by_time(const void *left, const void *right)
{
	const struct smf_event *a = left, *b = right;
	const int order = memcmp(a->message, b->message, sizeof(a->message));

	if (a->ns != b->ns)
		return a->ns < b->ns ? -1 : 1;
	return order ? order : a->track - b->track;
}

static int by_track(const void *left, const void *right)
{
	const struct smf_event *a = left, *b = right;

	return a->track != b->track ? a->track - b->track : by_time(a, b);
}

int midi_take_finish(struct midi_take *take, int64_t end_ns)
{
	int64_t next_ns[MIDI_KEYS];
	const size_t n_begun = take->length;

	if (take->error || !reserve(take, 2 * n_begun + 1))
		return take->error;
	for (size_t key = 0; key < MIDI_KEYS; key++)
		next_ns[key] = end_ns;
	qsort(take->events, n_begun, sizeof(*take->events), by_time);
	for (size_t i = n_begun; i--;) {
		const struct smf_event event = take->events[i];
		const unsigned key = midi_key(event.message[0] % MIDI_CHANNELS, event.message[1]);

		if ((event.message[0] & MIDI_STATUS_MASK) != MIDI_NOTE_ON)
			continue;
		/* It would have no length. What takes its place has been dealt with. */
		if (event.ns >= next_ns[key]) {
			take->events[i] = take->events[--take->length];
			continue;
		}
		take->events[take->length++] =
			midi_take_event(MIN(event.ns + MIDI_NOTE_MS * NS_PER_MS, next_ns[key]), event.track,
		                        MIDI_NOTE_OFF, key, MIDI_RELEASE_VELOCITY);
		next_ns[key] = event.ns;
	}
	qsort(take->events, take->length, sizeof(*take->events), by_track);
	return 0;
}
