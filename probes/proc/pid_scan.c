#include "probes/proc/pid_scan.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
	FIRST_PID_AFTER_WRAP = 300,
	/* Past this many new numbers, listing /proc is cheaper than trying each. */
	TRIES_MAX = 4096,
};

/* Returns 0 if the kernel does not say. */
static pid_t read_last_pid(struct pid_scan *scan)
{
	char text[128];

	/* Some containers fake loadavg, so it comes second. */
	if (file_read(&scan->last_pid_file, text, sizeof(text), "/proc/sys/kernel/ns_last_pid"))
		file_read(&scan->last_pid_file, text, sizeof(text), "/proc/loadavg");

	const char *space = strrchr(text, ' ');

	return (pid_t)strtol(space ? space : text, NULL, 10);
}

static int compare_start_times(const void *first, const void *second)
{
	const struct task_stat *a = first, *b = second;

	if (a->birth_ticks != b->birth_ticks)
		return a->birth_ticks < b->birth_ticks ? -1 : 1;
	return a->pid - b->pid;
}

static int is_process(const struct dirent *entry)
{
	return entry->d_name[0] >= '1' && entry->d_name[0] <= '9';
}

static void visit_all(const struct pid_scan *scan)
{
	struct dirent **entries;
	const int n_entries = scandir("/proc", &entries, is_process, NULL);

	if (n_entries < 0)
		return;

	struct task_stat *stats = calloc((size_t)n_entries + 1, sizeof(*stats));
	size_t n_stats = 0;

	for (int i = 0; i < n_entries; i++) {
		if (stats && !stat_read(&stats[n_stats], NULL, (pid_t)strtol(entries[i]->d_name, NULL, 10)))
			n_stats++;
		free(entries[i]);
	}
	if (stats)
		qsort(stats, n_stats, sizeof(*stats), compare_start_times);
	for (size_t i = 0; i < n_stats; i++)
		scan->visit(scan->context, &stats[i], false);
	free(stats);
	free((void *)entries);
}

void pid_scan_init(struct pid_scan *scan, pid_t since, pid_scan_visitor *visit, void *context)
{
	char text[32];

	*scan = (struct pid_scan){ .visit = visit, .context = context };
	file_read(NULL, text, sizeof(text), "/proc/sys/kernel/pid_max");
	scan->pid_max = (pid_t)strtol(text, NULL, 10);
	scan->last_pid = since ? since : read_last_pid(scan);
	visit_all(scan);
}

void pid_scan_close(struct pid_scan *scan)
{
	file_close(&scan->last_pid_file);
}

static bool try_pid(const struct pid_scan *scan, pid_t pid, bool is_late)
{
	struct task_stat stat;

	/* Many have gone already, which getsid() tells for much less than a failed look-up in /proc. */
	if ((getsid(pid) < 0 && errno == ESRCH) || stat_read(&stat, NULL, pid))
		return false;
	if (!stat.is_thread)
		scan->visit(scan->context, &stat, is_late);
	return true;
}

unsigned pid_scan_poll(struct pid_scan *scan)
{
	const pid_t last = read_last_pid(scan);
	const int cycle = scan->pid_max - FIRST_PID_AFTER_WRAP;
	const int n_new = last - scan->last_pid + (last < scan->last_pid ? cycle : 0);
	unsigned n_missed = 0;

	for (int i = 0; i < PID_SCAN_RETRIES_MAX; i++) {
		if (scan->retry[i])
			try_pid(scan, scan->retry[i], true);
		scan->retry[i] = 0;
	}
	if (!last || n_new < 0 || n_new > TRIES_MAX) {
		visit_all(scan);
	} else {
		for (int i = n_new - 1; i >= 0; i--) {
			const bool is_before_wrap = last < scan->last_pid && last - i < FIRST_PID_AFTER_WRAP;
			const pid_t pid = last - i + (is_before_wrap ? cycle : 0);

			if (!try_pid(scan, pid, false))
				scan->retry[n_missed++ % PID_SCAN_RETRIES_MAX] = pid;
		}
	}
	scan->last_pid = last;
	return n_missed;
}
