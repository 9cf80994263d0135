/* The process that --pid names, for the probes that watch it and its descendants. */
#pragma once

#include "base/options.h"
#include "probes/proc/stat.h"

#include <poll.h>

#define ROOT_OPTION                                                                                          \
	{                                                                                                    \
		"pid", 0, "N", "watch process N and its descendants, until N exits"                          \
	}

/* The value of that option. */
pid_t root_read_option(const struct options *options);

/* Its name, for probe_kind.program. NULL if pid is 0, or no process. */
const char *root_program(pid_t pid);

/* Fills root, or else says why pid is no process. Returns an exit status. */
int root_find(struct task_stat *root, pid_t pid);

/* Becomes ready as the process exits. Its fd is -1 if pid is 0, and also, with errno set, on a failure, as
 * before Linux 5.3. */
struct pollfd root_watch_exit(pid_t pid);
