/* Turns events into MIDI notes, no more than a synthesiser can take. The loudest of each window keep their
 * slots, in whatever order they arrive. */
#pragma once

#include "engine/midi.h"
#include "wire/events.h"

typedef void midi_note_sink(void *context, const struct midi_note *note);

struct midi_slot {
	int64_t start_ns;
	uint32_t rank; /* 0 while it is free */
	uint16_t key;
};

/* Starts as zeros, but for the sink. */
struct midi_notes {
	midi_note_sink *sink;
	void *context;
	uint8_t effect; /* that the next notes belong to */
	uint64_t seed;
	int64_t paid_until_ns;
	struct midi_window {
		int64_t number;
		struct midi_slot slot[MIDI_SLOTS_PER_WINDOW];
	} window[MIDI_WINDOWS];
};

/* now_ns is on the clock of events->start_ns. The cost does not depend on their count. */
void midi_notes_add(struct midi_notes *notes, uint16_t key, const struct events *events, int64_t now_ns);
