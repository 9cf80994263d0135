/* One JACK client's ports: the master's pair and one for each stem, labelled for patchbays and DAWs. */
#pragma once

#include "engine/mixer.h"
#include "patch/preset/preset_routes.h"

#include <jack/jack.h>
#include <stdatomic.h>

/* The pairs before it are the stems', and those after it the ring of speakers'. */
enum { PAIR_MASTER = N_STEMS, PAIR_RING, N_PAIRS = PAIR_RING + SPEAKERS_MAX / 2 };

/* The JACK worker's copy of what it needs from the preset, by slot and then by bus. */
struct stems {
	struct stem {
		char name[EFFECT_NAME_MAX + 1]; /* empty for a free slot */
		char route[2][ROUTE_MAX + 1];
		bool is_rerouted; /* its earlier connections are to go */
	} of[N_ROUTES];
	const char *room_name;
};

/* Written by the JACK worker, but for the last five. */
struct jack_ports {
	jack_client_t *client;
	unsigned n_speakers; /* in the ring, or 0 */
	struct port_pair {
		char name[EFFECT_NAME_MAX + 1]; /* empty if there is none */
		jack_port_t *side[2];
		atomic_bool is_in_use; /* whether callbacks may touch it */
		int64_t faded_at;      /* once its effect has gone, the frame from which it is silent; or 0 */
	} pair[N_PAIRS];
	jack_port_t *midi, *midi_in; /* set before the client is activated */
	_Atomic jack_nframes_t latency;

	_Atomic int64_t n_frames;
	atomic_uint process_calls, latency_calls; /* odd while that callback runs */
	unsigned n_silent_periods;                /* in a row; the process callback's alone */
	atomic_bool has_had_stem_listener;
};

/* [jack] Gives ports to the master and to each stem that has none. Waits, for a fade's length, only if
 * ports that are leaving are in the way. Returns 0 or -ENOSPC. */
int jack_ports_add(struct jack_ports *ports, const struct stems *stems, struct problem *problem);

/* [jack] Notes which effects have gone, and takes away the ports of those that have since faded out. */
void jack_ports_retire(struct jack_ports *ports, const struct stems *stems);

/* [jack] For before the client is closed. A closing client reads no notifications, and jackd would block
 * on those about many ports and their labels. */
void jack_ports_remove_all(struct jack_ports *ports);

/* [jack] Reports how many frames the sound on every port lags its events. */
void jack_ports_set_latency(struct jack_ports *ports, jack_nframes_t latency);

/* [any] Returns once the process callback, if it was running, has ended. */
void jack_ports_await_period(const struct jack_ports *ports);

/* From JACK's notification thread, for each end of a new connection. */
void jack_ports_note_connection(struct jack_ports *ports, jack_port_id_t id);

/* [process] Around each period. Once it has been silent for a while, stems that never had a listener get no
 * buffer. */
void jack_ports_begin_period(struct jack_ports *ports, jack_nframes_t n_frames, bool is_silent,
                             struct mixer_outputs *outputs);
void jack_ports_end_period(struct jack_ports *ports, jack_nframes_t n_frames);

/* JACK's latency callback, for a struct jack_ports. */
void jack_ports_report_latency(jack_latency_callback_mode_t mode, void *context);
