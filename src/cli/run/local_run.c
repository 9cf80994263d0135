#include "cli/run/local_run.h"

#include "base/clock.h"
#include "base/libc_compat.h"
#include "base/report.h"
#include "base/signals.h"
#include "cli/run/exporters.h"
#include "cli/run/goodbye.h"
#include "cli/run/preloading.h"
#include "cli/run/runtimes.h"
#include "lib/batcher.h"
#include "wire/liveness.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LOOK_AGAIN_MS = 250 };

static bool is_gone(pid_t pid)
{
	return kill(pid, 0) && errno == ESRCH;
}

int local_run_prepare(struct local_run *local)
{
	struct problem problem;

	target_init(&local->target, local->command);
	if (local->command) {
		if (!target_look_up(&local->target, &problem))
			return EXIT_DONE;
		report("%s", problem.text);
		return EXIT_NOT_FOUND;
	}
	subprocess_reserve_standard_descriptors();
	if (is_gone(local->pid))
		return report_failure("there is no process %d", local->pid);
	local->exit_watch = (int)syscall(SYS_pidfd_open, local->pid, 0);
	if (local->exit_watch < 0 && (errno == EINVAL || errno == ENOENT))
		return report_failure("%d is a thread, not a process", local->pid);
	return EXIT_DONE;
}

static struct probe_procs_spec spec_for(pid_t pid, const struct local_run *local,
                                        const struct local_run_outlet *outlet)
{
	return (struct probe_procs_spec){ .pid = pid,
		                          .source = local->source,
		                          .logs = local->logs,
		                          .server = outlet->stream ? "-" : outlet->server,
		                          .stream = outlet->stream,
		                          .net_filter = outlet->net_filter };
}

static void announce(const char *name, const struct probe_procs *procs)
{
	char list[PROBE_LIST_SIZE];

	if (procs->attached)
		report("listening to %s with %s", name, probe_choice_describe(procs->attached, list));
	else
		report("listening to %s with no probe: only events that it sends will be heard", name);
}

static void attach_to_command(struct probe_procs *procs, const struct local_run *local,
                              const struct local_run_outlet *outlet, const char *source)
{
	const struct target *target = &local->target;
	struct probe_procs_spec spec = spec_for(target->pid, local, outlet);
	char library[PATH_MAX];
	unsigned wanted = local->probes;
	struct problem problem;

	spec.is_held = true;
	if (wanted & PROBE_BIT(PROBE_PRELOAD) &&
	    (preloading_find(library, &problem) || preloading_check(target, &problem))) {
		report("%s", problem.text);
		wanted &= ~PROBE_BIT(PROBE_PRELOAD);
	}
	probe_procs_start(procs, wanted, &spec);
	if (wanted & PROBE_BIT(PROBE_PRELOAD))
		preloading_apply(target, library, source, procs->attached);
	if (procs->attached & PROBE_BIT(PROBE_CPU))
		runtimes_prepare(target);
	if (procs->attached & PROBE_BIT(PROBE_OTLP))
		exporters_prepare(target, procs->ready_line[PROBE_OTLP]);
	announce(basename(target->argv[0]), procs);
}

static void report_end(const struct target *target, int status)
{
	const char *name = basename(target->argv[0]);
	const double seconds = (double)(target->end_ns - target->start_ns) / NS_PER_S;

	if (WIFSIGNALED(status))
		report("%s was ended by signal %d (%s) after %.2f s", name, WTERMSIG(status),
		       strsignal(WTERMSIG(status)), seconds);
	else
		report("%s exited with status %d after %.2f s", name, WEXITSTATUS(status), seconds);
}

static int hear_command(struct local_run *local, const struct local_run_outlet *outlet)
{
	struct target *target = &local->target;
	struct problem problem;
	struct probe_procs procs;
	const char *source = batcher_default_source(local->source, basename(target->argv[0]));

	if (target_prepare(target, outlet->server, &problem))
		return W_EXITCODE(report_failure("%s", problem.text), 0);
	attach_to_command(&procs, local, outlet, source);
	local->has_run = !target_release(target, &problem);
	target_wait(target);
	probe_procs_stop(&procs);
	runtimes_clean_up(target);

	const int status = target_reap(target);

	/* Nobody misses a briefer command. */
	if (WIFEXITED(status) && target->end_ns - target->start_ns >= LIVENESS_LASTING_WITH_HEARTBEAT_NS)
		goodbye_send_for_source(outlet->server, source);
	if (local->has_run)
		report_end(target, status);
	else
		report("%s", problem.text);
	return status;
}

/* Sets its source too. */
static void name_process(struct local_run *local, char *name, size_t size)
{
	const pid_t pid = local->pid;
	char path[32], program[64] = "";

	snprintf(path, sizeof(path), "/proc/%d/comm", pid);

	FILE *file = fopen(path, "re");

	if (file) {
		if (fgets(program, sizeof(program), file))
			program[strcspn(program, "\n")] = '\0';
		fclose(file);
	}
	batcher_default_source(local->source, *program ? program : NULL);
	snprintf(name, size, "%s%sprocess %d%s", program, *program ? " (" : "", pid, *program ? ")" : "");
}

/* Returns an exit status. */
static int wait_for_process(const struct local_run *local, const struct probe_procs *procs, int signals,
                            const char *name)
{
	struct pollfd fds[] = { { local->exit_watch, POLLIN, 0 }, { signals, POLLIN, 0 } };
	const int64_t start_ns = clock_now_ns();

	for (;;) {
		/* Asked first, because the probes also end when the process does. */
		const bool was_listening = probe_procs_is_listening(procs);

		poll(fds, COUNT_OF(fds), LOOK_AGAIN_MS);

		const double seconds = (double)(clock_now_ns() - start_ns) / NS_PER_S;

		if (fds[0].revents || is_gone(local->pid))
			report("%s ended after %.2f s", name, seconds);
		else if (fds[1].revents)
			report("left %s running after %.2f s", name, seconds);
		else if (!was_listening)
			return report_failure("the probes on %s have ended", name);
		else
			continue;
		return EXIT_DONE;
	}
}

static int hear_process(struct local_run *local, const struct local_run_outlet *outlet)
{
	static const int stops[] = { SIGINT, SIGTERM, SIGHUP, 0 };
	const struct probe_procs_spec spec = spec_for(local->pid, local, outlet);
	const int signals = signals_divert(stops);
	struct probe_procs procs;
	char name[128];

	if (signals < 0)
		return report_failure("cannot wait for signals: %s", strerror(-signals));
	name_process(local, name, sizeof(name));
	probe_procs_start(&procs, local->probes, &spec);
	local->has_run = procs.attached != 0;
	if (local->has_run)
		announce(name, &procs);

	const int status = local->has_run ? wait_for_process(local, &procs, signals, name)
	                                  : report_failure("no probe could attach to %s", name);

	probe_procs_stop(&procs);
	close(signals);
	return status;
}

int local_run_run(struct local_run *local, const struct local_run_outlet *outlet)
{
	return local->command ? hear_command(local, outlet) : W_EXITCODE(hear_process(local, outlet), 0);
}
