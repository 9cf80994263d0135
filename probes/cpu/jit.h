/* Follows a process's /tmp/perf-PID.map as it appears, grows or is written anew. */
#pragma once

#include "probes/cpu/perf_map.h"

#include <sys/types.h>

/* Starts zeroed, but for map.pool. */
struct jit {
	struct perf_map map;
	pid_t inner_pid; /* the process's number in its own namespace; 0 until known */
	uid_t user;
	time_t birth_s;
	off_t offset;
	char tail[64]; /* what was read just before the offset */
	size_t tail_length;
	int64_t next_look_ns;
	bool may_be_unlinked; /* set by the caller: also look among the process's open files */
	int descriptor;       /* the process's own, for a map that was found there */
	unsigned n_unnamed;   /* for the caller to count in */
};

/* The name of the code at that address in that thread's process, or NULL. Looks at the file at most once for
 * each now_ns. */
const char *jit_find(struct jit *jit, pid_t tid, uint64_t address, int64_t now_ns);
