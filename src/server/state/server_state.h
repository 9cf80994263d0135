/* What the receiver and the control thread share: the preset, the cogs and the counts. */
#pragma once

#include "insight/insight.h"
#include "net/allow.h"
#include "patch/route/router.h"
#include "score/recording/recorder.h"
#include "server/intake/loads.h"
#include "server/intake/presence.h"
#include "server/intake/senders.h"
#include "server/intake/thinning.h"
#include "server/play/live_engine.h"
#include "server/state/type_log.h"

#include <limits.h>
#include <pthread.h>

struct server_state {
	int64_t delay_ns;
	char host[HOST_NAME_MAX + 1];
	struct live_engine *live;
	struct allow allow; /* for events; set before the receiver starts */

	/* Guards the rest. The control thread alone changes the preset, so it may read that without. */
	pthread_mutex_t lock;
	struct preset *preset;
	uint64_t n_preset_edits;
	struct router *router;
	struct senders *senders;
	struct presence *presence;
	struct loads *loads;
	struct thinning *thinning;
	struct type_log *type_log;
	struct insight *insight;   /* by the times at which events sound */
	struct recorder *recorder; /* or NULL */
	struct counters counters;  /* without the live engine's */
	uint64_t n_socket_drops;   /* the overruns that may have been heartbeats */
};

/* Owns the preset, even if it fails. NULL without memory. */
struct server_state *server_state_new(struct preset *preset, int64_t delay_ns);
void server_state_free(struct server_state *state);

/* [receiver] [control] Never the process callback. */
void server_state_lock(struct server_state *state);
void server_state_unlock(struct server_state *state);

/* [control] Takes the lock in order to change the preset, so that a recording notices. */
void server_state_lock_to_edit(struct server_state *state);

/* With the state locked, after a round of datagrams: sends on what has been merged. */
void server_state_flush(struct server_state *state, int64_t now_ns);

/* [control] Flushes, and brings the MIDI controllers up to date. Takes the lock. */
void server_state_follow_rates(struct server_state *state, int64_t now_ns);

/* Takes the lock. */
struct counters server_state_counters(struct server_state *state);
