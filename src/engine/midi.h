/* MIDI's numbers, and the notes that the MIDI schedule is told to play. */
#pragma once

#include <stdint.h>

enum {
	MIDI_CHANNELS = 16,
	MIDI_VALUE_MAX = 127,
	MIDI_CC_MAX = 119, /* the rest are commands, such as "all notes off" */
	/* A key is a note, or a controller, of one channel. */
	MIDI_KEYS_PER_CHANNEL = 128,
	MIDI_KEYS = MIDI_CHANNELS * MIDI_KEYS_PER_CHANNEL,
};

/* The upper half of a message's first byte. The lower half is its channel. */
enum {
	MIDI_NOTE_OFF = 0x80,
	MIDI_NOTE_ON = 0x90,
	MIDI_CONTROL = 0xB0,
	MIDI_PROGRAM = 0xC0,
	MIDI_BEND = 0xE0,
	MIDI_STATUS_MASK = 0xF0,
};

/* Time is cut into windows, each with slots for a few notes. 450 notes, their ends and 100 controller values
 * a second are what a DIN cable carries. The windows reach further ahead than an event can be due. */
enum {
	MIDI_WINDOW_NS = 20000000,
	MIDI_SLOTS_PER_WINDOW = 9,
	MIDI_WINDOWS = 1024,
	MIDI_SLOTS = MIDI_WINDOWS * MIDI_SLOTS_PER_WINDOW,
	MIDI_CONTROLS_PER_S = 100,
};

/* It takes the place of any note that is still waiting in its slot. */
struct midi_note {
	int64_t start_ns;
	uint16_t slot, key;
	uint8_t velocity;
	uint8_t effect; /* whose grid it keeps to; EFFECTS_MAX or more for none */
};

/* The channel counts from 0. */
static inline uint16_t midi_key(int channel, int number)
{
	return (uint16_t)(channel * MIDI_KEYS_PER_CHANNEL + number);
}
