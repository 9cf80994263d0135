/* Counts a process's work once. When a child is reaped, the kernel adds its totals to its parent's. That is
 * how we learn of children too brief to see, but the part that we did see must then be taken off. */
#pragma once

#include <stdint.h>

enum counter { CPU_NS, MINOR_FAULTS, MAJOR_FAULTS, READS, READ_BYTES, WRITES, WRITE_BYTES, N_COUNTERS };

struct totals {
	uint64_t own[N_COUNTERS];
	uint64_t reaped[N_COUNTERS]; /* from READS on, the kernel mixes these into own */
};

/* Starts zeroed. */
struct accounting {
	struct totals seen;
	/* Counted under children that have gone, in this poll and the last. Older credit lapses: a parent
	 * that ignores SIGCHLD never gets their totals. */
	uint64_t credit[N_COUNTERS], old_credit[N_COUNTERS];
	uint64_t last_reaped_faults;
};

/* Call when the child has gone, before the parent is settled. */
void accounting_inherit(struct accounting *parent, const struct accounting *child);

/* Once a poll: what is new in totals, which were read before any child was found gone.
 * The kernel rounds reaped CPU time down by up to rounding_ns. */
struct totals accounting_settle(struct accounting *accounting, const struct totals *totals,
                                uint64_t rounding_ns);
