/* The address spaces of the sampled processes. They are kept up from the kernel's records, so that a sample
 * can be placed after its process has gone. /proc is read only for a process whose start was not seen. */
#pragma once

#include "probes/cpu/binaries.h"
#include "probes/cpu/jit.h"
#include "probes/cpu/runtime/runtime.h"
#include "probes/cpu/sampler.h"

struct space {
	pid_t pid;              /* first, for the tree's comparison */
	struct region *regions; /* the latest last */
	size_t n_regions;
	uint64_t jit_start, jit_end; /* around all the code that no file backs */
	char program[32];
	struct jit jit;
	struct runtime runtime;
};

struct spaces {
	void *tree;
	struct perf_map_pool jit_names;
};

void spaces_init(struct spaces *spaces);
void spaces_clear(struct spaces *spaces);

/* Takes any record but a sample. */
void spaces_update(struct spaces *spaces, const struct record *record);

/* Whether code may lie at that address. */
bool space_has_code(const struct space *space, uint64_t address);

/* These return NULL if there is none. */
struct space *spaces_get(struct spaces *spaces, pid_t pid, pid_t tid);
struct region *space_find(const struct space *space, uint64_t address);
