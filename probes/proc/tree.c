#include "probes/proc/tree.h"

#include "base/clock.h"

#include <errno.h>
#include <unistd.h>

#define SEEN_SPAWN_QUALITY 0.6F
#define BRIEF_SPAWN_QUALITY 0.3F

/* Even a child that exits at once copies about this many pages. */
enum { FAULTS_PER_SPAWN_MIN = 12 };

static struct process *find(const struct tree *tree, pid_t pid)
{
	struct process *process = tree->first;

	while (process && process->stat.pid != pid)
		process = process->next;
	return process;
}

/* On the host, whatever makes the sound would be heard as a hum that never stops. */
static struct poll_sums *sums_for(const struct tree *tree, const struct task_stat *stat)
{
	static const char *const players[] = { "earshot", "jackd", "jackdbus", "pipewire", "pipewire-pulse" };

	if (tree->root)
		return tree->sums;
	for (size_t i = 0; i < COUNT_OF(players); i++)
		if (!strcmp(stat->name, players[i]))
			return NULL;
	return strncmp(stat->name, "earshot-", strlen("earshot-")) != 0 ? tree->sums : NULL;
}

/* A process whose parent died before we saw either has a foster parent in another session, but it keeps
 * its process group. */
static bool is_our_orphan(const struct tree *tree, const struct task_stat *stat)
{
	for (const struct process *process = tree->first; process; process = process->next)
		if (process->stat.group == stat->group && process->stat.birth_ticks <= stat->birth_ticks)
			return stat->group && stat->pid != stat->group &&
			       getsid(stat->parent) != stat->session;
	return false;
}

static bool belongs(const struct tree *tree, const struct task_stat *stat)
{
	if (stat->is_kernel || stat->pid == getpid())
		return false;
	return !tree->root || find(tree, stat->parent) || is_our_orphan(tree, stat);
}

static struct process *add(struct tree *tree, const struct task_stat *stat, bool is_counted)
{
	struct process **link = &tree->first;

	for (; *link; link = &(*link)->next)
		if ((*link)->stat.pid == stat->pid && (*link)->stat.birth_ticks == stat->birth_ticks)
			return NULL;
	*link = process_new(stat);
	if (*link && !is_counted)
		poll_sums_add(sums_for(tree, stat), PROC_SPAWN, 1, SEEN_SPAWN_QUALITY, (*link)->who,
		              "started");
	return *link;
}

static void consider(void *context, const struct task_stat *stat, bool is_late)
{
	struct tree *tree = context;
	const bool is_counted = is_late && tree->n_guessed;

	if (belongs(tree, stat) && add(tree, stat, is_counted) && is_counted)
		tree->n_guessed--;
}

/* Its heir is the nearest ancestor that is still there, since those between went in this same poll. */
static void bequeath(struct tree *tree, const struct process *gone)
{
	struct process *heir = NULL;

	for (struct process *process = tree->first; process; process = process->next) {
		if (process->stat.pid == gone->stat.parent)
			heir = process;
		if (process->stat.parent == gone->stat.pid) {
			process->stat.parent = gone->stat.parent;
			process->is_due = true;
		}
	}
	if (heir) {
		accounting_inherit(&heir->accounting, &gone->accounting);
		heir->is_due = true;
	}
}

/* Parents are read first: if one's totals include a child, we are then sure to find that child gone. */
static void read_all(struct tree *tree)
{
	for (struct process *process = tree->first; process; process = process->next) {
		process_read(process);
		tree->has_ended |= process->stat.pid == tree->root && process_has_exited(process);
	}
	for (struct process **link = &tree->first; *link;) {
		struct process *process = *link;

		if (process->is_gone) {
			*link = process->next;
			bequeath(tree, process);
			process_free(process);
		} else {
			link = &process->next;
		}
	}
}

static void watch_cgroup(struct tree *tree, struct process *process, int64_t now_ns)
{
	char cgroups[4096];

	if (now_ns < process->cgroup_due_ns)
		return;
	process->cgroup_due_ns = now_ns + THROTTLE_RENEW_MS * NS_PER_MS;
	if (!file_read(NULL, cgroups, sizeof(cgroups), "/proc/%d/cgroup", process->stat.pid))
		throttle_watch(&tree->throttle, cgroups, process->who);
}

/* The missed numbers may be anyone's. They are this process's as far as the faults of the children that it
 * reaped unseen can account for them. Each of those had at least one turn on a CPU. */
static unsigned guess_spawns(struct poll_sums *sums, const struct process *process, const struct totals *gain,
                             unsigned n_missed)
{
	const unsigned n = (unsigned)MIN(n_missed, gain->reaped[MINOR_FAULTS] / FAULTS_PER_SPAWN_MIN);

	if (n) {
		poll_sums_add(sums, PROC_SPAWN, n, BRIEF_SPAWN_QUALITY, process->who, "brief children");
		poll_sums_add_durations(sums, SCHED_SWITCH, n, (double)gain->reaped[CPU_NS] / n,
		                        process->who);
	}
	return n;
}

void tree_poll(struct tree *tree, int64_t now_ns)
{
	const unsigned n_missed = pid_scan_poll(&tree->scan);

	read_all(tree);
	tree->n_guessed = 0;
	for (struct process *process = tree->first; process; process = process->next) {
		struct poll_sums *sums = process->was_read ? sums_for(tree, &process->stat) : NULL;
		const struct totals gain = process_poll(process, sums);

		tree->n_guessed += guess_spawns(sums, process, &gain, n_missed - tree->n_guessed);
		if (sums && (gain.own[CPU_NS] || gain.reaped[CPU_NS]))
			watch_cgroup(tree, process, now_ns);
	}
	throttle_poll(&tree->throttle, tree->sums);
}

int tree_init(struct tree *tree, const struct task_stat *root, bool since_start, struct poll_sums *sums)
{
	tree->first = NULL;
	tree->root = root ? root->pid : 0;
	tree->has_ended = false;
	tree->n_guessed = 0;
	tree->sums = since_start ? sums : NULL;
	if (root && !add(tree, root, false))
		return -ENOMEM;
	throttle_init(&tree->throttle, "/proc/self/mountinfo");
	pid_scan_init(&tree->scan, since_start ? tree->root : 0, consider, tree);
	if (!since_start) {
		read_all(tree);
		for (struct process *process = tree->first; process; process = process->next)
			process_poll(process, NULL);
	}
	tree->sums = sums;
	return 0;
}

void tree_close(struct tree *tree)
{
	while (tree->first) {
		struct process *process = tree->first;

		tree->first = process->next;
		process_free(process);
	}
	pid_scan_close(&tree->scan);
	throttle_close(&tree->throttle);
}
