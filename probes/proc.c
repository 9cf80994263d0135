/* earshot-proc: what a process tree or the host is doing, from /proc and without privileges. */
#include "probes/probe.h"
#include "probes/proc/devices.h"
#include "probes/proc/root.h"
#include "probes/proc/tree.h"

#include <errno.h>
#include <unistd.h>

#define INTERVAL_MIN_NS (25 * NS_PER_MS)
#define INTERVAL_MAX_NS (500 * NS_PER_MS)

/* With much to watch, polls grow rarer so that they take one part in this many of a core. */
enum { COST_SHARE = 50 };

enum { PID, SINCE_START };

static const struct option_spec option_specs[] = {
	[PID] = ROOT_OPTION,
	[SINCE_START] = { "since-start", 0, NULL, "with --pid, also count what they have done so far" },
};

static pid_t pid;
static bool since_start;
static struct task_stat root;
static struct poll_sums sums;
static struct tree tree;
static struct devices interfaces, disks;

static void take_option(const struct options *options, int index)
{
	if (index == PID)
		pid = root_read_option(options);
	else
		since_start = true;
}

static void take_operands(const struct options *options)
{
	options_limit_operands(options, 0);
	if (since_start && !pid)
		options_refuse(options, "--since-start needs --pid");
}

static const char *program(void)
{
	return root_program(pid);
}

static int check_root(void)
{
	char text[8];

	if (root_find(&root, pid))
		return EXIT_FAILED;
	if (root.state != 'Z' && file_read(NULL, text, sizeof(text), "/proc/%d/io", pid) == -EACCES &&
	    !stat_read(&root, NULL, pid) && root.state == 'S')
		report("no permission to count the reads and writes of process %d; the rest is heard", pid);
	return EXIT_DONE;
}

static void poll_devices(struct probe *probe)
{
	if (pid)
		return;
	interfaces.own_packets = probe_take_remote_datagrams(probe);
	devices_poll_network(&interfaces, &sums);
	devices_poll_disks(&disks, &sums);
}

static void poll_once(struct probe *probe, int64_t last_ns, int64_t now_ns)
{
	/* After we were stopped or starved, a longer span would arrive too late to be played. */
	sums.span_ns = CLAMP(now_ns - last_ns, 1, INTERVAL_MAX_NS);
	tree_poll(&tree, now_ns);
	poll_devices(probe);
	for (enum poll_type type = 0; type < N_POLL_TYPES; type++) {
		struct events events = poll_sums_take(&sums, type);

		events.start_ns = now_ns - sums.span_ns;
		events.span_ns = (uint32_t)sums.span_ns;
		probe_count(probe, &events);
	}
}

static void watch(struct probe *probe, struct pollfd *exit_watch)
{
	int64_t last_ns = clock_now_ns(), cost_ns = 0;
	bool goes_on = true;

	/* At once, to open the files of a brief command while it lives. */
	if (since_start)
		poll_once(probe, last_ns - INTERVAL_MIN_NS, last_ns);
	probe_ready(probe);
	while (goes_on && !tree.has_ended) {
		goes_on = probe_wait(probe,
		                     last_ns + CLAMP(cost_ns * COST_SHARE, INTERVAL_MIN_NS, INTERVAL_MAX_NS),
		                     exit_watch, 1) &&
		          !exit_watch->revents;

		const int64_t now_ns = clock_now_ns(), cpu_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID);

		poll_once(probe, last_ns, now_ns);
		cost_ns += (clock_read_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns - cost_ns) / 8;
		last_ns = now_ns;
	}
}

static int run(struct probe *probe)
{
	struct task_stat self;

	if (stat_read(&self, NULL, getpid()))
		return report_failure("cannot read /proc: is it mounted?");
	if (pid && check_root())
		return EXIT_FAILED;
	file_raise_limit();

	/* Wakes us as the process exits. Without it, before Linux 5.3, the next poll notices. */
	struct pollfd exit_watch = root_watch_exit(pid);

	if (tree_init(&tree, pid ? &root : NULL, since_start, &sums))
		return report_failure("out of memory");
	poll_devices(probe);
	watch(probe, &exit_watch);
	tree_close(&tree);
	return EXIT_DONE;
}

const struct probe_kind probe_kind = {
	.usage = {
		.name = "earshot-proc",
		.synopsis = "[OPTION]...",
		.about = "Send the CPU use, reads, writes, faults and waits of a process tree, or else of the host.",
		.options = option_specs,
		.n_options = COUNT_OF(option_specs),
	},
	.take_option = take_option,
	.take_operands = take_operands,
	.program = program,
	.run = run,
};
