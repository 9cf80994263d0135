#include "probes/cpu/wait/tasks.h"

#include "base/clock.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

enum { THREADS_MAX = 16384 };

void tasks_init(struct tasks *tasks)
{
	TAILQ_INIT(&tasks->active);
	TAILQ_INIT(&tasks->idle);
}

static void add_children(struct tasks *tasks, pid_t pid, pid_t tid)
{
	char path[64], *word = NULL;
	size_t size = 0;

	snprintf(path, sizeof(path), "/proc/%d/task/%d/children", pid, tid);

	FILE *file = fopen(path, "re");

	if (!file)
		return;
	while (getdelim(&word, &size, ' ', file) > 0)
		tasks_add_process(tasks, (pid_t)strtol(word, NULL, 10), pid, 0);
	free(word);
	fclose(file);
}

static void add_thread(struct tasks *tasks, struct process *process, pid_t tid, int64_t born_ns)
{
	if (tid <= 0 || tasks->threads.length >= THREADS_MAX ||
	    hash_table_first(&tasks->threads, (uint64_t)tid))
		return;

	struct thread *thread = malloc(sizeof(*thread));

	if (!thread)
		return;
	*thread = (struct thread){ .process = process,
		                   .tid = tid,
		                   .is_counted = born_ns,
		                   .seen_ns = born_ns,
		                   .unsent_since_ns = born_ns,
		                   .wait_from_ns = born_ns,
		                   .cause.state = THREAD_IDLE };
	hash_table_add(&tasks->threads, &thread->link, (uint64_t)tid);
	TAILQ_INSERT_TAIL(&tasks->active, thread, turn);
	tasks->n_active++;
	process->n_threads++;
	if (!born_ns)
		add_children(tasks, process->pid, tid);
}

static void list_threads(struct tasks *tasks, struct process *process, int64_t born_ns)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/task", process->pid);

	DIR *folder = opendir(path);

	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));)
		add_thread(tasks, process, (pid_t)strtol(entry->d_name, NULL, 10), born_ns);
	closedir(folder);
}

static void read_name(struct process *process)
{
	char name[2 * TASK_NAME_SIZE];

	if (!file_read(NULL, name, sizeof(name), "/proc/%d/comm", process->pid))
		snprintf(process->name, sizeof(process->name), "%.*s",
		         (int)MIN(strcspn(name, "\n"), TASK_NAME_SIZE - 1), name);
}

static void remove_process(struct tasks *tasks, struct process *process)
{
	for (struct process *child = LIST_FIRST(&process->children); child; child = LIST_NEXT(child, sibling))
		child->parent = NULL;
	if (process->parent)
		LIST_REMOVE(process, sibling);
	hash_table_remove(&tasks->processes, &process->link);
	free(process);
}

void tasks_add_process(struct tasks *tasks, pid_t pid, pid_t parent, int64_t born_ns)
{
	if (hash_table_first(&tasks->processes, (uint64_t)pid))
		return;

	struct process *process = malloc(sizeof(*process));

	if (!process)
		return;
	*process =
		(struct process){ .pid = pid,
		                  .listed_ns = clock_now_ns(),
		                  .worked_ns = born_ns,
		                  .parent = HASH_FIRST(&tasks->processes, struct process, (uint64_t)parent) };
	hash_table_add(&tasks->processes, &process->link, (uint64_t)pid);
	if (process->parent)
		LIST_INSERT_HEAD(&process->parent->children, process, sibling);
	list_threads(tasks, process, born_ns);
	if (process->n_threads)
		read_name(process);
	else
		remove_process(tasks, process);
}

void tasks_update_process(struct tasks *tasks, struct process *process, int64_t now_ns)
{
	struct stat status;
	char path[64];

	/* A listing takes about a microsecond for each thread. */
	if (now_ns - process->listed_ns <= (int64_t)process->n_threads * 500 * NS_PER_US)
		return;
	read_name(process);
	snprintf(path, sizeof(path), "/proc/%d/task", process->pid);
	if (!stat(path, &status) && status.st_nlink != 2 + process->n_threads)
		list_threads(tasks, process, MAX(process->listed_ns, now_ns - 25 * NS_PER_MS));
	process->listed_ns = now_ns;
}

void tasks_remove_thread(struct tasks *tasks, struct thread *thread)
{
	struct process *process = thread->process;

	file_close(&thread->schedstat);
	file_close(&thread->syscall);
	hash_table_remove(&tasks->threads, &thread->link);
	free(thread->frames);
	free(thread);
	if (!--process->n_threads)
		remove_process(tasks, process);
}
