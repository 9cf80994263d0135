/* Finds the frame that a thread of CPython is in. */
#pragma once

#include "probes/cpu/python/layout.h"
#include "probes/cpu/snapshot.h"

enum { PYTHON_THREADS_KEPT = 64 };

/* Starts zeroed, but for runtime. */
struct python_threads {
	uint64_t runtime; /* the address of _PyRuntime */
	struct python_thread {
		pid_t tid, inner_tid;
		uint64_t state, id; /* its PyThreadState, and the THREAD_ID there */
		int64_t next_search_ns;
	} kept[PYTHON_THREADS_KEPT];
};

/* The address of its innermost frame, or 0 if it runs no Python. */
uint64_t python_threads_find_frame(struct python_threads *threads, const struct python_layout *layout,
                                   const struct snapshot *snapshot, int64_t now_ns);
