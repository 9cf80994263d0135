/* What arrives at the MIDI input, on its way from the process callback to the control thread. No JACK. */
#pragma once

#include "server/play/ring.h"

#include <stdint.h>

/* A note, a controller, a program change or a pitch bend. */
struct midi_message {
	uint8_t status, data[2];
	uint8_t unused; /* for a size that divides the ring's */
};

/* Over a second of a message on every frame. */
enum { MIDI_IN_RING_SIZE = 65536 * sizeof(struct midi_message) };

struct midi_in {
	struct ring messages; /* written by the process callback, which drops what does not fit */
};

/* [process] Passes on a whole message of those kinds, and ignores anything else. */
void midi_in_take(struct midi_in *midi, const uint8_t *bytes, size_t size);
