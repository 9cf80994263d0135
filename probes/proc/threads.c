#include "probes/proc/threads.h"

#include <dirent.h>
#include <stdlib.h>

/* The fields of schedstat. */
enum { RUN_NS, QUEUED_NS, TURNS, N_COUNTERS };

struct thread {
	struct thread *next;
	pid_t id;
	struct file schedstat, stat;
	uint64_t counter[N_COUNTERS];
	char state;
	int64_t blocked_ns;
};

static void remove_thread(struct threads *threads, struct thread **link)
{
	struct thread *thread = *link;

	*link = thread->next;
	threads->length--;
	file_close(&thread->schedstat);
	file_close(&thread->stat);
	free(thread);
}

void threads_close(struct threads *threads)
{
	while (threads->first)
		remove_thread(threads, &threads->first);
}

/* The kernel lists threads in order of birth, as we do, so the search from *link is short.
 * Returns the link after that thread. */
static struct thread **ensure_thread(struct threads *threads, struct thread **link, pid_t id)
{
	while (*link && (*link)->id != id)
		link = &(*link)->next;
	if (*link)
		return &(*link)->next;
	for (const struct thread *thread = threads->first; thread; thread = thread->next)
		if (thread->id == id)
			return link;
	*link = calloc(1, sizeof(**link));
	if (!*link)
		return link;
	(*link)->id = id;
	threads->length++;
	return &(*link)->next;
}

static void find_new_threads(struct threads *threads, const struct task_stat *process)
{
	struct thread **link = &threads->first;
	char path[32];

	if (process->n_threads == 1) {
		ensure_thread(threads, link, process->pid);
		return;
	}
	snprintf(path, sizeof(path), "/proc/%d/task", process->pid);

	DIR *directory = opendir(path);

	if (!directory)
		return;
	for (const struct dirent *entry; (entry = readdir(directory));)
		if (entry->d_name[0] != '.')
			link = ensure_thread(threads, link, (pid_t)strtol(entry->d_name, NULL, 10));
	closedir(directory);
}

/* State D is also that of a parent in vfork(), as make is for every command, and of a frozen task.
 * The kernel names no function for another user's thread, or one that has only just gone to sleep. Then a
 * process that has just reaped a child is taken to be starting the next. */
static bool waits_for_io(pid_t pid, pid_t id, bool has_just_reaped)
{
	/* From do_wait on, they are ordinary sleeps, which it may have moved on to since its state was read.
	 */
	static const char *const other_waits[] = { "clone",   "fork",       "refrigerator", "freez",
		                                   "do_wait", "sigsuspend", "pipe",         "poll",
		                                   "select",  "futex",      "nanosleep" };
	char function[128];

	file_read(NULL, function, sizeof(function), "/proc/%d/task/%d/wchan", pid, id);
	if (!*function || !strcmp(function, "0"))
		return !has_just_reaped;
	for (size_t i = 0; i < COUNT_OF(other_waits); i++)
		if (strstr(function, other_waits[i]))
			return false;
	return true;
}

static char read_state(struct thread *thread, const struct task_stat *process)
{
	struct task_stat stat;
	char text[1024];

	if (thread->id == process->pid)
		return process->state;
	if (file_read(&thread->stat, text, sizeof(text), "/proc/%d/task/%d/stat", process->pid, thread->id) ||
	    stat_parse(&stat, text))
		return 'X';
	return stat.state;
}

/* Delay accounting is off by default, so this samples: a thread found blocked stands for the whole span,
 * which is right on average. */
static void sample_io_wait(struct thread *thread, uint64_t turns, struct poll_sums *sums, const char *who)
{
	thread->blocked_ns = turns ? sums->span_ns / (int64_t)turns : thread->blocked_ns + sums->span_ns;
	poll_sums_add_durations(sums, IO_WAIT, poll_sums_count_of((uint64_t)sums->span_ns),
	                        (double)thread->blocked_ns, who);
}

/* A kernel built without scheduler statistics has no schedstat, or fills it with zeros. It still counts
 * switches. Returns false if the thread has gone. */
static bool read_counters(struct thread *thread, pid_t pid, uint64_t now[N_COUNTERS])
{
	char text[8192];

	file_read(&thread->schedstat, text, sizeof(text), "/proc/%d/task/%d/schedstat", pid, thread->id);
	file_numbers(text, now, N_COUNTERS);
	if (now[TURNS])
		return true;

	const int error = file_read(NULL, text, sizeof(text), "/proc/%d/task/%d/status", pid, thread->id);

	now[TURNS] = file_value(text, "voluntary_ctxt_switches:") +
	             file_value(text, "nonvoluntary_ctxt_switches:");
	return !error;
}

/* Returns false if it has gone. */
static bool poll_thread(struct thread *thread, const struct task_stat *process, bool has_just_reaped,
                        struct poll_sums *sums, const char *who)
{
	uint64_t now[N_COUNTERS], gain[N_COUNTERS];

	if (!read_counters(thread, process->pid, now))
		return false;
	for (int i = 0; i < N_COUNTERS; i++) {
		gain[i] = rise(thread->counter[i], now[i]);
		thread->counter[i] += gain[i];
	}

	const double turns = (double)MAX(gain[TURNS], 1);

	poll_sums_add_durations(sums, SCHED_SWITCH, (double)gain[TURNS], (double)gain[RUN_NS] / turns, who);
	poll_sums_add_durations(sums, SCHED_WAIT, poll_sums_count_of(gain[QUEUED_NS]),
	                        (double)gain[QUEUED_NS] / turns, who);
	if (gain[TURNS] || gain[RUN_NS] || thread->state != 'S')
		thread->state = read_state(thread, process);
	if (sums && thread->state == 'D' && waits_for_io(process->pid, thread->id, has_just_reaped))
		sample_io_wait(thread, gain[TURNS], sums, who);
	else
		thread->blocked_ns = 0;
	return thread->state != 'X';
}

/* Returns the link at the list's end. */
static struct thread **poll_from(struct threads *threads, struct thread **link,
                                 const struct task_stat *process, struct poll_sums *sums, const char *who)
{
	while (*link) {
		if (poll_thread(*link, process, process->reaped_minor_faults != threads->reaped_faults, sums,
		                who)) {
			threads->is_any_awake |= (*link)->state != 'S';
			link = &(*link)->next;
		} else {
			remove_thread(threads, link);
		}
	}
	return link;
}

void threads_poll(struct threads *threads, const struct task_stat *process, struct poll_sums *sums,
                  const char *who)
{
	threads->is_any_awake = false;

	struct thread **end = poll_from(threads, &threads->first, process, sums, who);

	if (threads->length != process->n_threads) {
		find_new_threads(threads, process);
		poll_from(threads, end, process, sums, who);
	}
	threads->reaped_faults = process->reaped_minor_faults;
}
