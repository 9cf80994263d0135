/* MIDI in live use: the schedule, and the ways to it from the other threads. No JACK. */
#pragma once

#include "engine/midi_schedule.h"
#include "server/play/ring.h"

struct midi_out {
	struct ring notes; /* written by the receiver */

	/* Written by the control thread. */
	atomic_bool is_open; /* whether there is a port, which is to go on playing */
	_Atomic uint8_t controller[MIDI_KEYS];
	atomic_bool has_new_controls;

	/* Set by whoever hears of a connection, and cleared by the process callback. */
	atomic_bool has_lost_listener, has_new_listener;

	/* Written by the process callback, or by the control thread while there is none. */
	struct midi_schedule schedule;
	int64_t frame_reached;
	atomic_bool has_notes;
	atomic_uint n_stopped_periods; /* in a row, that left nothing to send */
};

/* NULL without memory. */
struct midi_out *midi_out_new(void);
void midi_out_free(struct midi_out *midi);

/* [control] Only while no callback runs. Starts from frame 0, dropping what was on its way. */
void midi_out_open(struct midi_out *midi, unsigned sample_rate);

/* [control] Has the callback end every note. It has done so, and been heard, once midi_out_is_stopped(). */
void midi_out_close(struct midi_out *midi);
bool midi_out_is_stopped(const struct midi_out *midi);

/* [control] */
void midi_out_control(struct midi_out *midi, const uint8_t value[MIDI_KEYS]);

/* [receiver] Drops the note if there is no port or no room. */
void midi_out_add(struct midi_out *midi, const struct midi_note *note);

/* [any] Whether no note is sounding or to come. */
bool midi_out_is_idle(const struct midi_out *midi);

/* [process] Call it after process_period(), which has scheduled the notes. */
void midi_out_play(struct midi_out *midi, const struct midi_period *period, bool is_live);
