/* /proc/PID/stat. */
#pragma once

#include "probes/proc/file.h"

#include <sys/types.h>

enum { TASK_NAME_SIZE = 16 };

struct task_stat {
	pid_t pid, parent, group, session;
	char name[TASK_NAME_SIZE];
	char state;
	bool is_thread, is_kernel;
	uint64_t n_threads, birth_ticks;
	uint64_t minor_faults, major_faults;
	uint64_t reaped_minor_faults, reaped_major_faults, reaped_cpu_ns;
};

/* How finely the kernel shows the CPU time of reaped children. */
uint64_t stat_tick_ns(void);

/* These return 0, or -errno having changed nothing. */
int stat_parse(struct task_stat *stat, const char *text);
int stat_read(struct task_stat *stat, struct file *file, pid_t pid);
