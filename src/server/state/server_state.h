/* What the receiver and the control thread share: the preset, the cogs and the counts. */
#pragma once

#include "insight/insight.h"
#include "patch/route/router.h"
#include "score/memory/memory.h"
#include "score/recording/recorder.h"
#include "server/play/live_engine.h"
#include "server/state/lane_tally.h"
#include "server/state/longest_delay.h"
#include "server/state/type_log.h"

#include <limits.h>
#include <pthread.h>

struct server_state {
	int64_t delay_ns, started_ns;
	int64_t delay_max_ns; /* what a sender's delay may grow to; it starts as delay_ns */
	char host[HOST_NAME_MAX + 1];
	struct live_engine *live;

	/* Guards the rest. The control thread alone changes the preset, so it may read that without. */
	pthread_mutex_t lock;
	struct preset *preset;
	uint64_t n_preset_edits;
	float unrecorded_fade_s; /* of a change of preset; the control thread owns it */
	struct cogs *cogs;
	struct router *router;
	struct type_log *type_log;
	struct insight *insight;   /* by the times at which events sound */
	struct memory *memory;     /* or NULL; the control thread owns it */
	struct recorder *recorder; /* or NULL */
	struct lane_tally *lanes;  /* or NULL, while no web page is open; the control thread owns it */
	struct counters counters;  /* without the live engine's */
	struct longest_delay longest_delay;
};

/* Owns the preset, even if it fails. NULL without memory. */
struct server_state *server_state_new(struct preset *preset, int64_t delay_ns);
void server_state_free(struct server_state *state);

/* [receiver] [control] Never the process callback. */
void server_state_lock(struct server_state *state);
void server_state_unlock(struct server_state *state);

/* [control] Takes the lock in order to change the preset, and marks that place in a recording. Call
 * router_remap(), if it is due, before unlocking. */
void server_state_lock_to_edit(struct server_state *state);

/* With the state locked: looks up the events' cog, and hands them to the insight, the memory, the recorder
 * and, if they are to sound, the router. Events without a unit get the one that the rules say. */
void server_state_deliver(struct server_state *state, struct tick_group ticks, bool is_played,
                          int64_t now_ns);

/* With the state locked: tells the insight, the memory and the recorder. Its times are those at which events
 * sound. */
void server_state_note_gap(struct server_state *state, struct gap gap);
void server_state_note_goodbye(struct server_state *state, struct text source, int64_t ns);
/* ns is the pack's time. One that cannot be read is ignored. */
void server_state_note_stacks(struct server_state *state, struct text source, int64_t ns, struct text pack);
void server_state_note_limit(struct server_state *state, enum blind_spot limit, int64_t now_ns);

/* [control] Brings the MIDI controllers up to date. Takes the lock. */
void server_state_follow_rates(struct server_state *state, int64_t now_ns);

/* The time of day at which events happened that sounded at the server's start, since 1970. */
int64_t server_state_time_of_day_ns(const struct server_state *state);

/* Both take the lock. */
struct counters server_state_counters(struct server_state *state);
int64_t server_state_longest_delay_ns(struct server_state *state, int64_t now_ns);
