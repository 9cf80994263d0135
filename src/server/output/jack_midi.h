/* Plays the live engine's MIDI on the midi_out port, and reads the midi_in port. */
#pragma once

#include "server/output/jack_ports.h"
#include "server/play/live_engine.h"

/* [jack] Before the client is activated. Returns 0 or -ENOSPC. */
int jack_midi_add(struct jack_ports *ports, struct problem *problem);

/* [jack] Before the callback is stopped. Waits for the last note to end, unless JACK has gone. */
void jack_midi_stop(const struct jack_ports *ports, struct midi_out *midi, const atomic_bool *is_shut_down);

/* For JACK's notification thread, which hears of every connection. */
void jack_midi_note_connection(const struct jack_ports *ports, struct midi_out *midi, jack_port_id_t from,
                               jack_port_id_t to, bool is_made);

/* [process] Before process_period(). */
void jack_midi_read(const struct jack_ports *ports, struct live_engine *live, jack_nframes_t n_frames);

/* [process] After process_period(), or with a live engine of NULL in a period that leaves it alone. */
void jack_midi_process(const struct jack_ports *ports, struct live_engine *live, jack_nframes_t n_frames);
