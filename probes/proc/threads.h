/* What the kernel counts only by thread: sched.switch, sched.wait and io.wait. */
#pragma once

#include "probes/proc/poll_sums.h"
#include "probes/proc/stat.h"

/* Starts zeroed. */
struct threads {
	struct thread *first;
	size_t length;
	uint64_t reaped_faults; /* the process's, at the last poll */
	bool is_any_awake;      /* so the next poll may have news even if the process has used no CPU */
};

/* Adds up what happened since the last poll, or since a new thread's birth. */
void threads_poll(struct threads *threads, const struct task_stat *process, struct poll_sums *sums,
                  const char *who);
void threads_close(struct threads *threads);
