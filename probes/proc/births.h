/* Finds new processes without listing /proc each time: the kernel hands out numbers in order. */
#pragma once

#include "probes/proc/stat.h"

enum { BIRTHS_RETRIES_MAX = 16 };

/* is_late: the last poll counted this one among the missed. */
typedef void births_visitor(void *context, const struct task_stat *stat, bool is_late);

struct births {
	births_visitor *visit; /* sees parents before children, and may see a process again */
	void *context;
	struct file last_pid_file;
	pid_t last_pid, pid_max;
	pid_t retry[BIRTHS_RETRIES_MAX]; /* a number is taken a moment before its process shows */
};

/* Visits every process. The first poll will look at the numbers after since, or from now on if that is 0. */
void births_init(struct births *births, pid_t since, births_visitor *visit, void *context);
void births_close(struct births *births);

/* Visits the new processes. Returns how many processes or threads, anywhere, came and went unseen. */
unsigned births_poll(struct births *births);
