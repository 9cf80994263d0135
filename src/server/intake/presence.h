/* Which sources have fallen silent without a goodbye, and which have come back. One thread at a time. */
#pragma once

#include "wire/batch.h"
#include "wire/liveness.h"

/* A new sender takes the place of a one-off, never of one that has lasted. The longest lost is forgotten. */
enum { PRESENCE_SENDERS_MAX = 32768, PRESENCE_LOST_MAX = 32768 };

struct presence_change {
	bool is_back; /* or else lost */
	struct text source;
	int64_t last_heard_ns; /* before the silence */
	bool was_deaf;         /* this end missed datagrams during it */
};

typedef void presence_sink(void *context, const struct presence_change *change, int64_t now_ns);

struct presence;

/* The seed keeps a sender from choosing names that collide. NULL without memory. */
struct presence *presence_new(presence_sink *sink, void *context, uint64_t seed);
void presence_free(struct presence *presence);

/* For each batch that is no duplicate. Returns false if a sender had to go unwatched for lack of room. */
bool presence_hear(struct presence *presence, const struct wire_batch *batch, int64_t arrival_ns,
                   int64_t now_ns);

/* Nobody could be heard until now, so every sender's silence starts again. */
void presence_excuse(struct presence *presence);

/* Call it several times a second: a longer gap is taken for a time in which nobody could be heard. n_missed
 * is a running count of the datagrams that this end had no room for. Does a bounded amount of work, and
 * returns whether there is more. */
bool presence_advance(struct presence *presence, int64_t now_ns, uint64_t n_missed);
