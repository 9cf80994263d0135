/* The last hour of events, in bounded memory. They stay exact while there is room. Then the oldest become
 * runs, over ever longer windows, and only after that are they forgotten. No I/O.
 *
 * It has two sides, so that a receiver never waits for that work. Calls tagged [locked] exclude one another.
 * Those tagged [owner] are for one thread, and may run while another makes [locked] calls. */
#pragma once

#include "base/clock.h"
#include "wire/events.h"

#define MEMORY_SPAN_NS (3600 * NS_PER_S)

enum { MEMORY_MIB_MIN = 4, MEMORY_MIB_DEFAULT = 64, MEMORY_MIB_MAX = 2048 };

struct memory;

/* No time is before start_ns. The seed keeps a sender from choosing names that collide. NULL without memory.
 */
struct memory *memory_new(size_t size_max, int64_t start_ns, uint64_t seed);
void memory_free(struct memory *memory);

/* [locked] */
void memory_add(struct memory *memory, struct tick_group ticks);
void memory_add_gap(struct memory *memory, struct gap gap);
void memory_add_goodbye(struct memory *memory, int64_t ns, struct text source);
/* The pack's time is ns, and its samples are over by end_ns. Stacks take at most a quarter of the memory, and
 * past that the oldest are forgotten. */
void memory_add_stacks(struct memory *memory, int64_t ns, int64_t end_ns, struct text source,
                       struct text pack);

/* [owner] [locked] Takes over what has been added: whole blocks, or all. Call it ten times a second. */
void memory_collect(struct memory *memory, int64_t now_ns, bool takes_all);

/* [owner] Does a few milliseconds of the work that keeps it in bounds. Returns whether there is more. */
bool memory_tend(struct memory *memory, int64_t now_ns);

/* [owner] home is the host's name. */
void memory_add_mix(struct memory *memory, int64_t ns, struct text preset, struct text home);
void memory_set_clock(struct memory *memory, int64_t ns, int64_t epoch_ns);

/* [owner] The bytes in the blocks that have been collected. */
size_t memory_size(const struct memory *memory);

/* [owner] Since when all is there, from the memory's start. */
int64_t memory_from_ns(const struct memory *memory, int64_t now_ns);

/* What was remembered at one moment, as the bytes that memory_saver reads. It keeps its blocks from being
 * freed. */
struct memory_snapshot {
	int64_t from_ns, to_ns; /* from the memory's start; all between them is there */
	bool is_cut;            /* more was asked for, and was forgotten for lack of room */
	uint64_t size;
	size_t n_parts;
	struct {
		struct memory_block *block;
		uint64_t offset;
	} part[];
};

/* [owner] Of what has been collected in the last length_ns. NULL without memory. */
struct memory_snapshot *memory_snapshot_new(struct memory *memory, int64_t now_ns, int64_t length_ns);
/* [owner] The same between two times, from the memory's start. It may hold more on either side. */
struct memory_snapshot *memory_snapshot_of(struct memory *memory, int64_t now_ns, int64_t from_ns,
                                           int64_t to_ns);
void memory_snapshot_free(struct memory_snapshot *snapshot);

/* Returns how many bytes it copied, which is fewer than size only at the end. */
size_t memory_snapshot_read(const struct memory_snapshot *snapshot, uint64_t offset, uint8_t *out,
                            size_t size);
