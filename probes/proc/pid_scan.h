/* Finds new processes without listing /proc each time: the kernel hands out numbers in order. */
#pragma once

#include "probes/proc/stat.h"

enum { PID_SCAN_RETRIES_MAX = 16 };

/* is_late: the last poll counted this one among the missed. */
typedef void pid_scan_visitor(void *context, const struct task_stat *stat, bool is_late);

struct pid_scan {
	pid_scan_visitor *visit; /* sees parents before children, and may see a process again */
	void *context;
	struct file last_pid_file;
	pid_t last_pid, pid_max;
	pid_t retry[PID_SCAN_RETRIES_MAX]; /* a number is taken a moment before its process shows */
};

/* Visits every process. The first poll will look at the numbers after since, or from now on if that is 0. */
void pid_scan_init(struct pid_scan *scan, pid_t since, pid_scan_visitor *visit, void *context);
void pid_scan_close(struct pid_scan *scan);

/* Visits the new processes. Returns how many processes or threads, anywhere, came and went unseen. */
unsigned pid_scan_poll(struct pid_scan *scan);
