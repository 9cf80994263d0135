/* The files that sampled code lies in, shared by all the processes that map them. Symbols are read only for a
 * file that has had enough CPU time to pay for it, so that a swarm of brief programs stays cheap. */
#pragma once

#include "probes/cpu/symbols.h"

#include <stdbool.h>

enum { BINARIES_MAX = 64 };

/* Executable memory that a file backs. */
struct region {
	uint64_t start, end, offset, inode;
	char *path;
	bool was_opened;
	uint64_t identity; /* of the file as it then was; 0 if it could not be opened */
};

struct binary {
	uint64_t identity, last_use;
	int64_t cpu_ns;
	bool was_read;
	struct symbols *symbols; /* may be NULL even so */
};

/* Starts zeroed, but for root. */
struct binaries {
	pid_t root; /* whose files to try once the process that mapped one has gone */
	struct binary slots[BINARIES_MAX];
	uint64_t n_uses;
};

/* Charges CPU time to the file that this thread has mapped. Returns false while it has had too little.
 * Otherwise sets *function to the name at that address, which lasts until the next call, or to NULL if there
 * is none. */
bool binaries_find(struct binaries *binaries, struct region *region, pid_t tid, uint64_t address,
                   int64_t cpu_ns, const char **function);

void binaries_clear(struct binaries *binaries);
