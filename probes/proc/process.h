/* One watched process, and the events that its counters make. */
#pragma once

#include "probes/proc/accounting.h"
#include "probes/proc/threads.h"

struct process {
	struct process *next;
	struct task_stat stat;
	char who[POLL_WHO_SIZE]; /* "make[4242]" */
	struct file stat_file, io_file;
	struct totals totals;
	struct accounting accounting;
	struct threads threads;
	bool is_gone;
	bool is_due;   /* read it even if it has used no CPU */
	bool was_read; /* in this poll */
	int64_t cgroup_due_ns;
};

/* NULL without memory. */
struct process *process_new(const struct task_stat *stat);
void process_free(struct process *process);

/* Brings stat and totals up to date, or sets is_gone. A sleeping process costs one system call. */
void process_read(struct process *process);

/* Adds what is new to the sums, and returns it. */
struct totals process_poll(struct process *process, struct poll_sums *sums);

bool process_has_exited(const struct process *process);
