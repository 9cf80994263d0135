/* The engine in live use, and the rings that lead to it. Cues come with times on the monotonic clock. */
#pragma once

#include "base/clock.h"
#include "engine/engine.h"
#include "patch/preset/preset.h"
#include "server/play/audio_clock.h"
#include "server/play/midi_clock.h"
#include "server/play/midi_in.h"
#include "server/play/midi_out.h"
#include "server/play/ring.h"
#include "server/play/sample_refs.h"
#include "server/play/tap.h"
#include "server/play/transport.h"
#include "wire/counters.h"

/* What is later than this is dropped: nothing plays a backlog. */
#define LATE_MAX_NS (250 * NS_PER_MS)

/* Zeros mean at once. */
struct live_timing {
	int64_t due_ns; /* a time tag's, on the monotonic clock */
	int64_t frame;  /* the engine's */
	float fade_s;
};

struct live_engine {
	struct ring cues;     /* written by the receiver */
	struct ring controls; /* written by the control thread */
	struct sample_refs refs;
	struct midi_out *midi;
	struct midi_in midi_in;
	struct tap tap;

	/* Written by the control thread. */
	unsigned n_speakers; /* in the ring, or 0; set before there is an output */
	atomic_bool is_open;
	atomic_bool is_synced;     /* to a transport or a MIDI clock */
	struct live_timing timing; /* of the changes that it sends now */
	struct tempo_setting sent_tempo;
	struct channel_setting sent[N_STEMS];

	/* Written by the process callback, or by the control thread while there is none. */
	struct engine *engine;
	unsigned sample_rate;
	_Atomic float bpm; /* as it is played */
	int64_t n_frames;
	struct audio_clock clock;
	struct transport transport;
	struct midi_clock midi_clock;
	struct engine_change next_change;
	_Atomic int64_t origin_ns;      /* the audio clock's */
	_Atomic int64_t period_frames;  /* 0 before the first */
	_Atomic int64_t next_bar_frame; /* the engine's, or 0 if it is not known */
	_Atomic uint64_t n_played, n_dropped, n_late;
	_Atomic int64_t busy_ns;   /* how long all the periods took to make */
	atomic_size_t n_scheduled; /* cues that wait in the engine */
	atomic_size_t n_timely;    /* how many the callback can take in a period and the usual delay */
	bool has_next_change;      /* which has left the ring, and is not yet due */
	atomic_bool is_idle;
	_Atomic float peak[N_STEMS + 1]; /* of each stem, then the master; the control thread zeroes them */

	_Atomic uint64_t n_xruns;    /* written by whoever hears of one */
	atomic_bool is_freewheeling; /* written by JACK's notification thread */
};

/* [any] Whether the audio keeps pace with the clock, so that cues can be played. */
static inline bool live_engine_is_live(const struct live_engine *live)
{
	return live->is_open && !live->is_freewheeling;
}

/* NULL without memory. */
struct live_engine *live_engine_new(void);
void live_engine_free(struct live_engine *live);

/* [control] These two only while no callback runs. Starts from silence; stops, dropping what is on its way.
 */
void live_engine_open(struct live_engine *live, const struct preset *preset, unsigned sample_rate);
void live_engine_close(struct live_engine *live);

/* [control] Sends the effects that have changed, and frees the samples that have faded out. The live engine
 * holds what it plays, so the preset may be freed at any time. Returns false if some must wait for another
 * call. */
bool live_engine_follow(struct live_engine *live, const struct preset *preset);

/* [receiver] Returns false if the cue has to be dropped. The last of the room is not for thinned ones. */
bool live_engine_add_cue(struct live_engine *live, const struct cue *cue);

/* [any] From 0 to 1: how full the ring is, or the schedule with the ring emptied into it, if that is more. */
float live_engine_fullness(const struct live_engine *live);

/* [any] The same, but the ring counts as full once the next cue would wait in it for too long. */
float live_engine_pressure(const struct live_engine *live);

/* [any] Whether there is only silence to come. */
bool live_engine_is_idle(const struct live_engine *live);
void live_engine_add_counts(const struct live_engine *live, struct counters *counters);
