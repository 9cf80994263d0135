/* Collects a take's notes and controller values, and gives each note its end. */
#pragma once

#include "cli/export/smf.h"
#include "patch/route/midi_notes.h"

/* With their ends, 256 MB of memory. */
enum { MIDI_TAKE_EVENTS_MAX = 8000000 };

/* Starts as zeros. */
struct midi_take {
	struct smf_event *events;
	size_t length, capacity;
	int error; /* -ENOMEM or -E2BIG, once an event has been lost */
};

/* Chooses notes as one midi_out port does. Starts as zeros. */
struct midi_cable {
	struct midi_notes notes;
	struct midi_take *take;
	uint16_t track;
	uint32_t holder[MIDI_SLOTS]; /* the index of the slot's latest note, plus one */
};

void midi_take_add(struct midi_take *take, struct smf_event event);

/* Events come in order of time. */
void midi_take_play(struct midi_take *take, struct midi_cable *cable, uint16_t track, uint16_t key,
                    const struct events *events);

/* Ends every note, by end_ns at the latest, and sorts as smf_write() needs. Returns the take's error. */
int midi_take_finish(struct midi_take *take, int64_t end_ns);

static inline struct smf_event midi_take_event(int64_t ns, uint16_t track, unsigned status, unsigned key,
                                               uint8_t value)
{
	return (struct smf_event){ ns,
		                   track,
		                   { (uint8_t)(status | key / MIDI_KEYS_PER_CHANNEL),
		                     (uint8_t)(key % MIDI_KEYS_PER_CHANNEL), value } };
}
