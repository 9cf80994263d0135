/* The files that sampled code lies in, shared by all the processes that map them. Reading them is rationed,
 * so that a swarm of brief programs stays cheap, and what they say of an address is cached. */
#pragma once

#include "probes/cpu/native/image.h"

#include <stdbool.h>

enum { BINARIES_MAX = 128, SITES_MAX = 16384 };

/* Executable memory that a file backs. */
struct region {
	uint64_t start, end, offset, inode;
	char *path;
	bool was_opened;
	uint64_t identity; /* of the file as it then was; 0 if it could not be opened */
};

struct binary {
	uint64_t identity, last_use;
	struct image *image; /* may be NULL */
};

/* What is known of one instruction. */
struct site {
	uint64_t identity, offset;
	struct unwind_rule rule;
	size_t n_frames;
	struct frame frames[]; /* as image_describe() gives them */
};

/* Starts zeroed, but for root. */
struct binaries {
	pid_t root; /* whose files to try once the process that mapped one has gone */
	struct binary slots[BINARIES_MAX];
	struct site *sites[SITES_MAX];
	uint64_t n_uses;
	int64_t debt_ns; /* CPU time spent reading files, less what the samples have allowed */
};

/* Allows more reading, in proportion to the program's time that a sample stands for. */
void binaries_allow(struct binaries *binaries, int64_t weight_ns);

/* Returns false if the file that this thread has mapped must wait its turn to be read. Otherwise sets *site,
 * which lasts until the next call, or is NULL if the file cannot be read. */
bool binaries_find(struct binaries *binaries, struct region *region, pid_t tid, uint64_t address,
                   const struct site **site);

void binaries_clear(struct binaries *binaries);
