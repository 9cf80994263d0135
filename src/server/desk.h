/* What the receiver and the control thread share: the preset, the cogs and the counts. */
#pragma once

#include "base/allow.h"
#include "insight/insight.h"
#include "patch/router.h"
#include "score/recorder.h"
#include "server/herald.h"
#include "server/loads.h"
#include "server/presence.h"
#include "server/senders.h"
#include "server/stage.h"
#include "server/thinning.h"

#include <limits.h>
#include <pthread.h>

struct desk {
	int64_t delay_ns;
	char host[HOST_NAME_MAX + 1];
	struct stage *stage;
	struct allow allow; /* for events; set before the receiver starts */

	/* Guards the rest. The control thread alone changes the preset, so it may read that without. */
	pthread_mutex_t lock;
	struct preset *preset;
	struct router *router;
	struct senders *senders;
	struct presence *presence;
	struct loads *loads;
	struct thinning *thinning;
	struct herald *herald;
	struct insight *insight;   /* by the times at which events sound */
	struct recorder *recorder; /* or NULL */
	struct counters counters;  /* without the stage's */
	uint64_t n_socket_drops;   /* the overruns that may have been heartbeats */
};

/* Owns the preset, even if it fails. NULL without memory. */
struct desk *desk_new(struct preset *preset, int64_t delay_ns);
void desk_free(struct desk *desk);

/* [receiver] [control] Never the process callback. */
void desk_lock(struct desk *desk);
void desk_unlock(struct desk *desk);

/* With the desk locked, after a round of datagrams: sends on what has been merged. */
void desk_flush(struct desk *desk, int64_t now_ns);

/* [control] Flushes, and brings the MIDI controllers up to date. Takes the lock. */
void desk_follow_rates(struct desk *desk, int64_t now_ns);

/* Takes the lock. */
struct counters desk_counters(struct desk *desk);
