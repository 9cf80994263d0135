/* The control thread's side of the server's memory: the mix, the clock, and the snapshots that clients are
 * reading. All are [control]. */
#pragma once

#include "net/endpoint.h"
#include "server/state/server_state.h"

/* Each may hold on to as much again as the memory's limit. */
enum { LIVE_MEMORY_READERS_MAX = 2 };

struct memory_reader {
	struct memory_snapshot *snapshot; /* NULL for a free place */
	struct endpoint endpoint;
	int32_t id;     /* the client's choice */
	uint64_t token; /* ours: only who got the answer can ask for more */
	int64_t heard_ns;
};

/* Starts as zeros. */
struct live_memory {
	char *mix; /* as last remembered */
	uint64_t n_preset_edits;
	int64_t next_mix_ns;
	struct memory_reader reader[LIVE_MEMORY_READERS_MAX];
};

/* Call it before the receiver starts. A size of 0 remembers nothing. Returns 0 or -ENOMEM. */
int live_memory_start(struct live_memory *live, struct server_state *state, size_t size_max,
                      struct problem *problem);
void live_memory_stop(struct live_memory *live);

void live_memory_tend(struct live_memory *live, struct server_state *state, int64_t now_ns);

/* Returns 0, or -ENOENT if the server remembers nothing. */
int live_memory_check(const struct server_state *state, struct problem *problem);

/* Brings the memory up to this moment, for a snapshot. */
void live_memory_flush(struct live_memory *live, struct server_state *state, int64_t now_ns);

/* Takes a snapshot, unless that client has asked already. Returns 0 or -errno. */
int live_memory_open(struct live_memory *live, struct server_state *state, const struct endpoint *endpoint,
                     int32_t id, int64_t length_ns, const struct memory_reader **out,
                     struct problem *problem);

/* NULL unless that host has a snapshot with that token. */
struct memory_reader *live_memory_find(struct live_memory *live, const struct endpoint *endpoint,
                                       uint64_t token);
void live_memory_close(struct memory_reader *reader);
