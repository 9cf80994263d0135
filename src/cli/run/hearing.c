#include "cli/run/hearing.h"

#include "base/clock.h"
#include "base/report.h"
#include "base/signals.h"
#include "cli/run/preloading.h"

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

int hearing_prepare(struct hearing *hearing)
{
	struct problem problem;

	target_init(&hearing->target, hearing->command);
	if (hearing->command) {
		if (!target_look_up(&hearing->target, &problem))
			return EXIT_DONE;
		report("%s", problem.text);
		return EXIT_NOT_FOUND;
	}
	helper_reserve_standard_descriptors();
	if (is_gone(hearing->pid))
		return report_failure("there is no process %d", hearing->pid);
	hearing->exit_watch = (int)syscall(SYS_pidfd_open, hearing->pid, 0);
	if (hearing->exit_watch < 0 && (errno == EINVAL || errno == ENOENT))
		return report_failure("%d is a thread, not a process", hearing->pid);
	return EXIT_DONE;
}

static struct crew_spec spec_for(pid_t pid, const struct hearing_outlet *outlet)
{
	return (struct crew_spec){ .pid = pid,
		                   .server = outlet->stream ? "-" : outlet->server,
		                   .stream = outlet->stream,
		                   .net_filter = outlet->net_filter };
}

static void announce(const char *name, const struct crew *crew)
{
	char list[PROBE_LIST_SIZE];

	if (crew->attached)
		report("listening to %s with %s", name, probe_choice_describe(crew->attached, list));
	else
		report("listening to %s with no probe: only events that it sends will be heard", name);
}

static void attach_to_command(struct crew *crew, const struct hearing *hearing,
                              const struct hearing_outlet *outlet)
{
	const struct target *target = &hearing->target;
	struct crew_spec spec = spec_for(target->pid, outlet);
	char host[HOST_NAME_MAX + 1] = "", source[PATH_MAX], library[PATH_MAX];
	unsigned wanted = hearing->probes;
	struct problem problem;

	/* The command has not been executed yet, so the probes would name it after us. */
	gethostname(host, sizeof(host) - 1);
	snprintf(source, sizeof(source), "%s/%s", host, basename(target->argv[0]));
	spec.source = source;
	spec.is_held = true;
	if (wanted & PROBE_BIT(PROBE_PRELOAD) &&
	    (preloading_find(library, &problem) || preloading_check(target, &problem))) {
		report("%s", problem.text);
		wanted &= ~PROBE_BIT(PROBE_PRELOAD);
	}
	crew_start(crew, wanted, &spec);
	if (wanted & PROBE_BIT(PROBE_PRELOAD))
		preloading_apply(target, library, source, crew->attached);
	announce(basename(target->argv[0]), crew);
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

static int hear_command(struct hearing *hearing, const struct hearing_outlet *outlet)
{
	struct target *target = &hearing->target;
	struct problem problem;
	struct crew crew;

	if (target_prepare(target, outlet->server, &problem))
		return W_EXITCODE(report_failure("%s", problem.text), 0);
	attach_to_command(&crew, hearing, outlet);
	hearing->has_run = !target_release(target, &problem);
	target_wait(target);
	crew_stop(&crew);

	const int status = target_reap(target);

	if (hearing->has_run)
		report_end(target, status);
	else
		report("%s", problem.text);
	return status;
}

static void name_process(pid_t pid, char *name, size_t size)
{
	char path[32], program[64] = "";

	snprintf(path, sizeof(path), "/proc/%d/comm", pid);

	FILE *file = fopen(path, "re");

	if (file) {
		if (fgets(program, sizeof(program), file))
			program[strcspn(program, "\n")] = '\0';
		fclose(file);
	}
	snprintf(name, size, "%s%sprocess %d%s", program, *program ? " (" : "", pid, *program ? ")" : "");
}

/* Returns an exit status. */
static int wait_for_process(const struct hearing *hearing, const struct crew *crew, int signals,
                            const char *name)
{
	struct pollfd fds[] = { { hearing->exit_watch, POLLIN, 0 }, { signals, POLLIN, 0 } };
	const int64_t start_ns = clock_now_ns();

	for (;;) {
		/* Asked first, because the probes also end when the process does. */
		const bool was_listening = crew_is_listening(crew);

		poll(fds, COUNT_OF(fds), LOOK_AGAIN_MS);

		const double seconds = (double)(clock_now_ns() - start_ns) / NS_PER_S;

		if (fds[0].revents || is_gone(hearing->pid))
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

static int hear_process(struct hearing *hearing, const struct hearing_outlet *outlet)
{
	static const int stops[] = { SIGINT, SIGTERM, SIGHUP, 0 };
	const struct crew_spec spec = spec_for(hearing->pid, outlet);
	const int signals = signals_divert(stops);
	struct crew crew;
	char name[128];

	if (signals < 0)
		return report_failure("cannot wait for signals: %s", strerror(-signals));
	name_process(hearing->pid, name, sizeof(name));
	crew_start(&crew, hearing->probes, &spec);
	hearing->has_run = crew.attached != 0;
	if (hearing->has_run)
		announce(name, &crew);

	const int status = hearing->has_run ? wait_for_process(hearing, &crew, signals, name)
	                                    : report_failure("no probe could attach to %s", name);

	crew_stop(&crew);
	close(signals);
	return status;
}

int hearing_run(struct hearing *hearing, const struct hearing_outlet *outlet)
{
	return hearing->command ? hear_command(hearing, outlet)
	                        : W_EXITCODE(hear_process(hearing, outlet), 0);
}
