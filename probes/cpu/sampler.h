/* perf_event_open(): where a process tree's threads are running, and what code they map. */
#pragma once

#include "base/problem.h"
#include "probes/cpu/snapshot.h"

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

enum record_kind { RECORD_SAMPLE, RECORD_MAP, RECORD_FORK, RECORD_EXEC, RECORD_EXIT, RECORD_LOSS };

struct record {
	enum record_kind kind;
	uint64_t time_ns;
	pid_t pid, tid, parent;
	uint64_t address, length, offset, inode;
	char *path;               /* of a RECORD_MAP, or the program's name in a RECORD_EXEC */
	struct snapshot snapshot; /* of a RECORD_SAMPLE */
	unsigned char *stack;     /* what the snapshot points to */
};

/* Starts zeroed, but for period_ns. */
struct sampler {
	int64_t period_ns;  /* of a thread's CPU time between its samples */
	struct ring *rings; /* one for each online CPU */
	int n_cpus;
	size_t ring_size, stack_size;
	bool sees_kernel; /* we may sample a thread during its system calls too */
	int *fds;
	size_t n_fds;
	struct record *records;
	size_t n_records, records_room;
};

/* Samples a thread, and the threads and processes that it starts from now on. Returns 0 or -errno, which is
 * -ESRCH if it has gone. */
int sampler_add(struct sampler *sampler, pid_t tid, struct problem *problem);

/* Replaces the records with those made since the last call, oldest first. */
void sampler_collect(struct sampler *sampler);

/* A new descriptor that polls as readable as soon as a sample is taken, or -1. Rearm it each time that it
 * has. */
int sampler_watch(const struct sampler *sampler);
void sampler_rearm_watch(int watch);

/* How long the rings can surely wait to be collected. */
int64_t sampler_patience_ns(const struct sampler *sampler);

/* Whether a record that is yet to be collected says that a sampled thread started this one. */
bool sampler_saw_birth(const struct sampler *sampler, pid_t tid);

/* All the CPU time of the sampled threads, in the kernel too. Costs n_fds system calls. */
int64_t sampler_read_cpu_ns(const struct sampler *sampler);

void sampler_close(struct sampler *sampler);
