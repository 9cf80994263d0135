#include "cli/run/probe_procs.h"

#include "base/clock.h"
#include "base/report.h"
#include "cli/common/programs.h"
#include "cli/run/exporters.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

enum { PATIENCE_S = 10, ARGUMENTS_MAX = 16 };

int probe_procs_find(enum probe_id id, char *path, struct problem *problem)
{
	const struct probe_facts *facts = &probe_facts[id];
	char name[32];

	snprintf(name, sizeof(name), "earshot-%s", facts->name);

	const int error = programs_find_probe(name, path, problem);

	if (error && facts->packages)
		return problem_set(problem, error,
		                   "%s is not installed: build Earshot with %s (Debian's names)", name,
		                   facts->packages);
	return error;
}

static int launch(struct probe_procs *procs, enum probe_id id, const struct probe_procs_spec *spec,
                  struct problem *problem)
{
	char program[PATH_MAX], pid[16], omissions[PROBE_LIST_SIZE];
	const char *argv[ARGUMENTS_MAX] = { program, "--server", spec->server, "--ready-fd",
		                            SUBPROCESS_CHANNEL };
	const char **end = argv + 5;
	const struct subprocess_spec subprocess = { .argv = argv,
		                                    .output = spec->stream,
		                                    .messages = spec->messages };
	const int error = probe_procs_find(id, program, problem);

	snprintf(pid, sizeof(pid), "%d", spec->pid);
	if (*probe_choice_omissions(id, procs->attached, omissions))
		end = subprocess_add_option(end, "--omit", omissions);
	if (id == PROBE_NET) {
		*end = spec->net_filter;
	} else if (id == PROBE_OTLP) {
		end = subprocess_add_option(end, "--listen", "0");
		end = subprocess_add_option(end, "--grpc", "0");
		subprocess_add_option(end, "--delay", exporters_delay());
	} else {
		end = subprocess_add_option(end, "--pid", pid);
		end = subprocess_add_option(end, "--source", spec->source);
		*end = id == PROBE_PROC && spec->is_held ? "--since-start" : NULL;
	}
	return error ? error : subprocess_start(&procs->probe[id], &subprocess, problem);
}

/* A probe that exits with a failure has given the cause and the remedy itself. */
static bool becomes_ready(struct subprocess *probe, const char *name, char line[READY_LINE_SIZE],
                          int64_t until_ns)
{
	const int error = subprocess_read_line(probe, line, READY_LINE_SIZE, until_ns);

	if (!error)
		return true;
	if (error == -ETIMEDOUT)
		kill(probe->pid, SIGKILL);

	const int status = subprocess_stop(probe);

	if (error == -ETIMEDOUT)
		report("earshot-%s did not attach within %d s: run it alone to see why", name, PATIENCE_S);
	else if (WIFSIGNALED(status) && WTERMSIG(status) != SIGTERM)
		report("earshot-%s was ended by a signal (%s) before it attached: run it alone to see why",
		       name, strsignal(WTERMSIG(status)));
	return false;
}

static void start_set(struct probe_procs *procs, unsigned set, const struct probe_procs_spec *spec)
{
	const int64_t until_ns = clock_now_ns() + PATIENCE_S * NS_PER_S;
	unsigned failed = 0;
	struct problem problem;

	for (enum probe_id id = 0; id < N_PROBES; id++) {
		if (set & PROBE_BIT(id) && launch(procs, id, spec, &problem)) {
			report("%s", problem.text);
			failed |= PROBE_BIT(id);
		}
	}
	for (enum probe_id id = 0; id < N_PROBES; id++)
		if (set & ~failed & PROBE_BIT(id) &&
		    !becomes_ready(&procs->probe[id], probe_facts[id].name, procs->ready_line[id], until_ns))
			failed |= PROBE_BIT(id);
	procs->attached &= ~failed;
}

static void stop_set(struct probe_procs *procs, unsigned set)
{
	for (enum probe_id id = 0; id < N_PROBES; id++)
		if (set & PROBE_BIT(id) && procs->probe[id].pid)
			kill(procs->probe[id].pid, SIGTERM);
	for (enum probe_id id = 0; id < N_PROBES; id++)
		if (set & PROBE_BIT(id))
			subprocess_stop(&procs->probe[id]);
}

static void start_log(struct subprocess *log, const struct probe_procs_spec *spec)
{
	char program[PATH_MAX], line[READY_LINE_SIZE];
	const char *argv[ARGUMENTS_MAX + LOGS_MAX] = { program, "--server", spec->server, "--ready-fd",
		                                       SUBPROCESS_CHANNEL };
	const char **end = subprocess_add_option(argv + 5, "--source", spec->source);
	const struct subprocess_spec subprocess = { .argv = argv,
		                                    .output = spec->stream,
		                                    .messages = spec->messages };
	struct problem problem;

	*end++ = "--";
	for (const char *const *path = spec->logs; *path; path++)
		*end++ = *path;
	if (programs_find_probe("earshot-log", program, &problem) ||
	    subprocess_start(log, &subprocess, &problem))
		report("%s", problem.text);
	else
		becomes_ready(log, "log", line, clock_now_ns() + PATIENCE_S * NS_PER_S);
}

/* Those that are leaving a type to a probe that did not come. */
static unsigned find_misled(const struct probe_procs *procs, unsigned expected)
{
	char told[PROBE_LIST_SIZE], right[PROBE_LIST_SIZE];
	unsigned misled = 0;

	for (enum probe_id id = 0; id < N_PROBES; id++)
		if (procs->probe[id].pid && strcmp(probe_choice_omissions(id, expected, told),
		                                   probe_choice_omissions(id, procs->attached, right)) != 0)
			misled |= PROBE_BIT(id);
	return misled;
}

/* Each starts on the hope that all will attach, and starts again if that left it too little to send. */
void probe_procs_start(struct probe_procs *procs, unsigned wanted, const struct probe_procs_spec *spec)
{
	struct probe_procs_spec round = *spec;

	*procs = (struct probe_procs){ .attached = wanted };
	if (spec->logs && *spec->logs)
		start_log(&procs->log, spec);
	for (unsigned due = wanted & ~PROBE_BIT(PROBE_PRELOAD); due;) {
		const unsigned expected = procs->attached;

		start_set(procs, due, &round);
		due = find_misled(procs, expected);
		stop_set(procs, due);
		round.is_held = false; /* its past has been counted once */
	}
}

bool probe_procs_is_listening(const struct probe_procs *procs)
{
	for (enum probe_id id = 0; id < N_PROBES; id++)
		if (procs->probe[id].pid && !child_has_ended(procs->probe[id].pid))
			return true;
	return false;
}

void probe_procs_stop(struct probe_procs *procs)
{
	stop_set(procs, procs->attached);
	subprocess_stop(&procs->log);
}
