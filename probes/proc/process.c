#include "probes/proc/process.h"

#include "base/clock.h"
#include "wire/quality.h"

#include <stdlib.h>

#define MINOR_FAULT_QUALITY 0.2F
#define MAJOR_FAULT_QUALITY 0.8F

static void take_stat(struct process *process, const struct task_stat *stat)
{
	process->stat = *stat;
	snprintf(process->who, sizeof(process->who), "%s[%d]", stat->name, stat->pid);
}

struct process *process_new(const struct task_stat *stat)
{
	struct process *process = calloc(1, sizeof(*process));

	if (process) {
		take_stat(process, stat);
		process->is_due = true;
	}
	return process;
}

void process_free(struct process *process)
{
	file_close(&process->stat_file);
	file_close(&process->io_file);
	threads_close(&process->threads);
	free(process);
}

/* Exact, and with the threads that have ended. This is clock_getcpuclockid() without its system call. */
static bool read_cpu_ns(pid_t pid, uint64_t *ns)
{
	struct timespec time;

	if (clock_gettime((clockid_t)(~(unsigned)pid << 3 | 2), &time))
		return false;
	*ns = (uint64_t)clock_ns_of(time);
	return true;
}

/* Another user's is closed to us, and the totals then stand still. */
static void read_io(struct process *process, struct totals *totals)
{
	char text[512];

	if (file_read(&process->io_file, text, sizeof(text), "/proc/%d/io", process->stat.pid))
		return;
	totals->own[READS] = file_value(text, "syscr:");
	totals->own[READ_BYTES] = file_value(text, "rchar:");
	totals->own[WRITES] = file_value(text, "syscw:");
	totals->own[WRITE_BYTES] = file_value(text, "wchar:");
}

void process_read(struct process *process)
{
	struct totals totals = process->totals;
	struct task_stat stat;

	process->was_read = !read_cpu_ns(process->stat.pid, &totals.own[CPU_NS]) || process->is_due ||
	                    process->threads.is_any_awake ||
	                    totals.own[CPU_NS] != process->totals.own[CPU_NS];
	if (!process->was_read)
		return;
	process->is_due = false;
	read_io(process, &totals);
	/* Last, since it vouches for the rest. In state X, the parent may already have the totals. */
	process->is_gone = stat_read(&stat, &process->stat_file, process->stat.pid) || stat.state == 'X' ||
	                   stat.birth_ticks != process->stat.birth_ticks;
	if (process->is_gone)
		return;
	take_stat(process, &stat);
	totals.own[MINOR_FAULTS] = stat.minor_faults;
	totals.own[MAJOR_FAULTS] = stat.major_faults;
	totals.reaped[MINOR_FAULTS] = stat.reaped_minor_faults;
	totals.reaped[MAJOR_FAULTS] = stat.reaped_major_faults;
	totals.reaped[CPU_NS] = stat.reaped_cpu_ns;
	process->totals = totals;
}

static void add_gain(struct poll_sums *sums, const uint64_t gain[N_COUNTERS], const char *who)
{
	if (gain[CPU_NS]) {
		const double cores = (double)gain[CPU_NS] / (double)sums->span_ns;
		char what[48];

		snprintf(what, sizeof(what), "%.0f%% of a core", 100 * cores);
		poll_sums_add(sums, CPU_BUSY, poll_sums_count_of(gain[CPU_NS]), quality_clamp((float)cores),
		              who, what);
	}
	poll_sums_add(sums, MEM_FAULT, (double)gain[MINOR_FAULTS], MINOR_FAULT_QUALITY, who, "minor fault");
	poll_sums_add(sums, MEM_FAULT, (double)gain[MAJOR_FAULTS], MAJOR_FAULT_QUALITY, who, "major fault");
	poll_sums_add_sizes(sums, FS_READ, gain[READS], gain[READ_BYTES], who);
	poll_sums_add_sizes(sums, FS_WRITE, gain[WRITES], gain[WRITE_BYTES], who);
}

struct totals process_poll(struct process *process, struct poll_sums *sums)
{
	/* User and system time are each rounded down. */
	const struct totals gain =
		accounting_settle(&process->accounting, &process->totals, 2 * stat_tick_ns());
	char children[sizeof("children of ") + POLL_WHO_SIZE];

	if (!process->was_read)
		return gain;
	threads_poll(&process->threads, &process->stat, sums, process->who);
	if (sums) {
		snprintf(children, sizeof(children), "children of %s", process->who);
		add_gain(sums, gain.own, process->who);
		add_gain(sums, gain.reaped, children);
	}
	return gain;
}

/* A main thread that ends before the others is a zombie too. */
bool process_has_exited(const struct process *process)
{
	return process->is_gone || (process->stat.state == 'Z' && process->stat.n_threads <= 1);
}
