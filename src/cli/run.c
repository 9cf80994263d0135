/* earshot run: runs a command with a probe on it. */
#include "base/clock.h"
#include "base/report.h"
#include "cli/commands.h"
#include "cli/programs.h"
#include "cli/session.h"
#include "cli/target.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PROBE_PATIENCE_S = 10 };

static const struct option_spec specs[] = { SESSION_OPTION_SPECS };

static const struct usage usage = {
	.name = "earshot run",
	.synopsis = "[OPTION]... [--] COMMAND [ARGUMENT]...",
	.summary = "Run a command, and hear what it does. Needs no audio set-up.",
	.options = specs,
	.n_options = COUNT_OF(specs),
	.epilogue = "The command's input, output, signals and exit status pass through.\n",
	.stops_at_operand = true,
};

/* The command has not been executed yet, so the probe would name it after us. */
static void name_source(const struct target *target, char *source, size_t size)
{
	char host[HOST_NAME_MAX + 1] = "";

	gethostname(host, sizeof(host) - 1);
	snprintf(source, size, "%s/%s", host, basename(target->argv[0]));
}

static int attach_probe(struct helper *probe, const struct target *target, const char *server,
                        struct problem *problem)
{
	char program[PATH_MAX], pid[16], source[PATH_MAX], line[16];
	const char *const argv[] = { program, "--server",      server,       "--source",     source, "--pid",
		                     pid,     "--since-start", "--ready-fd", HELPER_CHANNEL, NULL };
	int error = programs_find_probe("earshot-proc", program, problem);

	snprintf(pid, sizeof(pid), "%d", target->pid);
	name_source(target, source, sizeof(source));
	if (!error)
		error = helper_start(probe, &(struct helper_spec){ .argv = argv }, problem);
	if (!error &&
	    helper_read_line(probe, line, sizeof(line), clock_now_ns() + PROBE_PATIENCE_S * NS_PER_S))
		error = problem_set(problem, -EIO, "earshot-proc did not attach");
	return error;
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

static int hear(struct session *session, struct target *target)
{
	struct helper probe = { 0 };
	struct problem problem;

	if (target_prepare(target, session->events, &problem)) {
		session_abandon(session);
		return report_failure("%s", problem.text);
	}
	if (attach_probe(&probe, target, session->events, &problem))
		report("%s; only events that the command sends will be heard", problem.text);

	const int error = target_release(target, &problem);

	target_wait(target);
	helper_stop(&probe);

	const int status = target_reap(target);

	if (error) {
		report("%s", problem.text);
		session_abandon(session);
	} else {
		report_end(target, status);
		session_close(session);
	}
	return target_pass_on_status(status);
}

int run_main(int argc, char **argv)
{
	struct session session = { 0 };
	struct options options;
	struct target target;
	struct problem problem;

	options_init(&options, &usage, argc, argv);
	for (int index; (index = options_next(&options)) != OPTIONS_END;)
		session_take_option(&session, &options, index);
	if (!options.n_operands)
		options_refuse(&options, "a command is needed, as in \"earshot run -- make\"");
	target_init(&target, options.operands);
	if (target_look_up(&target, &problem)) {
		report("%s", problem.text);
		return EXIT_NOT_FOUND;
	}
	return session_open(&session) ? EXIT_FAILED : hear(&session, &target);
}
