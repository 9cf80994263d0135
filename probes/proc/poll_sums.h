/* The events of one poll, summed by type. */
#pragma once

#include "wire/events.h"

enum poll_type {
	CPU_BUSY,
	CPU_THROTTLED,
	DISK_READ,
	DISK_WRITE,
	FS_READ,
	FS_WRITE,
	IO_WAIT,
	MEM_FAULT,
	NET_RX,
	NET_TX,
	PROC_SPAWN,
	SCHED_SWITCH,
	SCHED_WAIT,
	N_POLL_TYPES,
};

enum { POLL_WHO_SIZE = 96 };

struct poll_sum {
	double count, quality; /* quality is summed over the count */
	double owed;           /* the fraction of an event that earlier polls left */
	float peak;
	char note[POLL_WHO_SIZE + 64];
};

/* Starts zeroed. */
struct poll_sums {
	int64_t span_ns; /* since the last poll */
	struct poll_sum sum[N_POLL_TYPES];
};

/* Each adds count events, which may be a fraction or 0. If they are the peak, the note starts with who.
 * They are discarded if sums is NULL. */
void poll_sums_add(struct poll_sums *sums, enum poll_type type, double count, float quality, const char *who,
                   const char *what);
void poll_sums_add_sizes(struct poll_sums *sums, enum poll_type type, uint64_t count, uint64_t all_bytes,
                         const char *who);
void poll_sums_add_durations(struct poll_sums *sums, enum poll_type type, double count, double each_ns,
                             const char *who);

/* Time is counted as one event a millisecond. */
static inline double poll_sums_count_of(uint64_t ns)
{
	return (double)ns / 1e6;
}

/* Empties a type's sum into events, all but the times. The note lasts until the next addition. */
struct events poll_sums_take(struct poll_sums *sums, enum poll_type type);
