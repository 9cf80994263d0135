/* When each of a fixed set of items is due, earliest first. An item is there at most once, so it never fills.
 */
#pragma once

#include "engine/midi.h"

#include <stdbool.h>

enum { MIDI_AGENDA_ITEMS = MIDI_KEYS + MIDI_SEATS };

struct midi_appointment {
	int64_t frame;
	unsigned item; /* the lower goes first on one frame */
};

/* Starts as zeros. */
struct midi_agenda {
	unsigned length;
	struct midi_appointment heap[MIDI_AGENDA_ITEMS + 1]; /* from 1 */
	uint16_t place[MIDI_AGENDA_ITEMS];                   /* in the heap, or 0 */
};

/* [process] Adds the item, or moves it. */
void midi_agenda_set(struct midi_agenda *agenda, unsigned item, int64_t frame);

/* [process] Takes out the earliest, if it is due before that frame. */
bool midi_agenda_take(struct midi_agenda *agenda, int64_t before, struct midi_appointment *taken);
