#include "probes/proc/root.h"

#include "base/report.h"

#include <limits.h>
#include <sys/syscall.h>
#include <unistd.h>

pid_t root_read_option(const struct options *options)
{
	return (pid_t)options_integer(options, 1, INT_MAX);
}

const char *root_program(pid_t pid)
{
	static struct task_stat root;

	return pid && !stat_read(&root, NULL, pid) ? root.name : NULL;
}

int root_find(struct task_stat *root, pid_t pid)
{
	if (stat_read(root, NULL, pid))
		return report_failure("there is no process %d", pid);
	if (root->is_thread)
		return report_failure("%d is a thread, not a process", pid);
	return EXIT_DONE;
}

struct pollfd root_watch_exit(pid_t pid)
{
	return (struct pollfd){ .fd = pid ? (int)syscall(SYS_pidfd_open, pid, 0) : -1, .events = POLLIN };
}
