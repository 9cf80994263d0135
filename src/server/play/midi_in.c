#include "server/play/midi_in.h"

#include "engine/midi.h"

/* 0 for a kind that no control can be bound to. */
static size_t size_of(uint8_t status)
{
	switch (status & MIDI_STATUS_MASK) {
	case MIDI_NOTE_OFF:
	case MIDI_NOTE_ON:
	case MIDI_CONTROL:
	case MIDI_BEND:
		return 3;
	case MIDI_PROGRAM:
		return 2;
	default:
		return 0;
	}
}

void midi_in_take(struct midi_in *midi, const uint8_t *bytes, size_t size)
{
	if (!size || !size_of(bytes[0]) || size < size_of(bytes[0]))
		return;

	const struct midi_message message = { bytes[0],
		                              { bytes[1], size_of(bytes[0]) > 2 ? bytes[2] : 0 },
		                              0 };

	if ((message.data[0] | message.data[1]) <= MIDI_VALUE_MAX)
		ring_write(&midi->messages, &message);
}
