#include "probes/proc/births.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>

enum {
	FIRST_PID_AFTER_WRAP = 300,
	/* Past this many new numbers, listing /proc is cheaper than trying each. */
	TRIES_MAX = 4096,
};

/* Returns 0 if the kernel does not say. */
static pid_t read_last_pid(struct births *births)
{
	char text[128];

	/* Some containers fake loadavg, so it comes second. */
	if (file_read(&births->last_pid_file, text, sizeof(text), "/proc/sys/kernel/ns_last_pid"))
		file_read(&births->last_pid_file, text, sizeof(text), "/proc/loadavg");

	const char *space = strrchr(text, ' ');

	return (pid_t)strtol(space ? space : text, NULL, 10);
}

static int compare_births(const void *first, const void *second)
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

static void visit_all(const struct births *births)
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
		qsort(stats, n_stats, sizeof(*stats), compare_births);
	for (size_t i = 0; i < n_stats; i++)
		births->visit(births->context, &stats[i], false);
	free(stats);
	free((void *)entries);
}

void births_init(struct births *births, pid_t since, births_visitor *visit, void *context)
{
	char text[32];

	*births = (struct births){ .visit = visit, .context = context };
	file_read(NULL, text, sizeof(text), "/proc/sys/kernel/pid_max");
	births->pid_max = (pid_t)strtol(text, NULL, 10);
	births->last_pid = since ? since : read_last_pid(births);
	visit_all(births);
}

void births_close(struct births *births)
{
	file_close(&births->last_pid_file);
}

static bool try_pid(const struct births *births, pid_t pid, bool is_late)
{
	struct task_stat stat;

	if (stat_read(&stat, NULL, pid))
		return false;
	if (!stat.is_thread)
		births->visit(births->context, &stat, is_late);
	return true;
}

unsigned births_poll(struct births *births)
{
	const pid_t last = read_last_pid(births);
	const int cycle = births->pid_max - FIRST_PID_AFTER_WRAP;
	const int n_new = last - births->last_pid + (last < births->last_pid ? cycle : 0);
	unsigned n_missed = 0;

	for (int i = 0; i < BIRTHS_RETRIES_MAX; i++) {
		if (births->retry[i])
			try_pid(births, births->retry[i], true);
		births->retry[i] = 0;
	}
	if (!last || n_new < 0 || n_new > TRIES_MAX) {
		visit_all(births);
	} else {
		for (int i = n_new - 1; i >= 0; i--) {
			const bool is_before_wrap =
				last < births->last_pid && last - i < FIRST_PID_AFTER_WRAP;
			const pid_t pid = last - i + (is_before_wrap ? cycle : 0);

			if (!try_pid(births, pid, false))
				births->retry[n_missed++ % BIRTHS_RETRIES_MAX] = pid;
		}
	}
	births->last_pid = last;
	return n_missed;
}
