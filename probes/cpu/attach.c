#include "probes/cpu/attach.h"

#include "probes/proc/stat.h"

#include <dirent.h>
#include <errno.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* A thread that is not yet sampled may start another, so we look until nothing is new, or this often. */
enum { PASSES_MAX = 4, DEPTH_MAX = 256 };

struct attachment {
	struct sampler *sampler;
	struct problem *problem;
	pid_t root;
	void *known; /* a tree of thread numbers */
	bool has_grown;
};

static int compare_pids(const void *a, const void *b)
{
	return *(const pid_t *)a - *(const pid_t *)b;
}

static pid_t next_pid(DIR *directory)
{
	for (const struct dirent *entry; directory && (entry = readdir(directory));)
		if (entry->d_name[0] >= '1' && entry->d_name[0] <= '9')
			return (pid_t)strtol(entry->d_name, NULL, 10);
	return 0;
}

static int attach_thread(struct attachment *attachment, pid_t tid)
{
	if (tfind(&tid, &attachment->known, compare_pids))
		return 0;

	pid_t *key = malloc(sizeof(*key));

	if (key)
		*key = tid;
	if (!key || !tsearch(key, &attachment->known, compare_pids)) {
		free(key);
		return problem_set(attachment->problem, -ENOMEM, "out of memory");
	}
	/* It has inherited its parent's events, and more would count it twice. */
	if (sampler_saw_birth(attachment->sampler, tid))
		return 0;
	attachment->has_grown = true;

	const int error = sampler_add(attachment->sampler, tid, attachment->problem);

	return error == -ESRCH ? 0 : error;
}

static int attach_process(struct attachment *attachment, pid_t pid)
{
	char path[32];
	int error = 0;

	snprintf(path, sizeof(path), "/proc/%d/task", pid);

	DIR *threads = opendir(path);

	for (pid_t tid; !error && (tid = next_pid(threads));)
		error = attach_thread(attachment, tid);
	if (threads)
		closedir(threads);
	return pid != attachment->root && (error == -EACCES || error == -EPERM) ? 0 : error;
}

static bool descends_from(const struct task_stat *root, pid_t pid)
{
	struct task_stat stat;

	for (int depth = 0; depth < DEPTH_MAX && pid && !stat_read(&stat, NULL, pid); depth++) {
		if (stat.parent == root->pid)
			return true;
		if (stat.birth_ticks < root->birth_ticks)
			break;
		pid = stat.parent;
	}
	return false;
}

static int attach_descendants(struct attachment *attachment)
{
	struct task_stat root;
	char children[2];
	int error = 0;

	if (stat_read(&root, NULL, attachment->root))
		return 0;
	/* A command that is about to start has none, and should not wait while we read all of /proc. */
	if (root.n_threads == 1 &&
	    !file_read(NULL, children, sizeof(children), "/proc/%d/task/%d/children", root.pid, root.pid) &&
	    !children[0])
		return 0;

	DIR *processes = opendir("/proc");

	for (pid_t pid; !error && (pid = next_pid(processes));)
		if (pid != getpid() && descends_from(&root, pid))
			error = attach_process(attachment, pid);
	if (processes)
		closedir(processes);
	return error;
}

int attach_tree(struct sampler *sampler, pid_t root, struct problem *problem)
{
	struct attachment attachment = {
		.sampler = sampler, .problem = problem, .root = root, .has_grown = true
	};
	int error = 0;

	for (int pass = 0; pass < PASSES_MAX && attachment.has_grown && !error; pass++) {
		attachment.has_grown = false;
		error = attach_process(&attachment, root);
		if (!error)
			error = attach_descendants(&attachment);
	}
	tdestroy(attachment.known, free);
	return error;
}
