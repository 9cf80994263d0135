/* When each of a fixed set of items is due, earliest first. An item is there at most once, so it never fills.
 */
#pragma once

#include "engine/midi.h"

#include <stdbool.h>

enum { MIDI_QUEUE_ITEMS = MIDI_KEYS + MIDI_SLOTS };

struct midi_queue_item {
	int64_t frame;
	unsigned item; /* the lower goes first on one frame */
};

/* Starts as zeros. */
struct midi_queue {
	unsigned length;
	struct midi_queue_item heap[MIDI_QUEUE_ITEMS + 1]; /* from 1 */
	uint16_t place[MIDI_QUEUE_ITEMS];                  /* in the heap, or 0 */
};

/* [process] Adds the item, or moves it. */
void midi_queue_set(struct midi_queue *queue, unsigned item, int64_t frame);

/* [process] Takes out the earliest, if it is due before that frame. */
bool midi_queue_take(struct midi_queue *queue, int64_t before, struct midi_queue_item *taken);
