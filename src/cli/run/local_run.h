/* Listens to one command or live process of this host, from start to end. */
#pragma once

#include "cli/run/probe_procs.h"
#include "cli/run/target.h"
#include "wire/batch.h"

struct local_run {
	/* The caller sets these two, or leaves command NULL and sets pid. */
	char *const *command;
	unsigned probes;
	pid_t pid;
	const char *logs[LOGS_MAX + 1]; /* to follow meanwhile; ends with NULL */

	struct target target;
	int exit_watch; /* a pidfd, or -1 */
	bool has_run;
	char source[WIRE_TEXT_MAX + 1]; /* what its probes send as, once it has run */
};

/* Where the events go. */
struct local_run_outlet {
	const char *server;     /* the command's, and the probes' too unless there is a stream */
	int stream;             /* or 0 */
	const char *net_filter; /* or NULL */
};

/* Checks that the command or process is there. Call it before starting any other process. Reports its own
 * failure, and returns an exit status. */
int local_run_prepare(struct local_run *local);

/* Returns a wait status to pass on, and sets has_run unless there was nothing to hear. */
int local_run_run(struct local_run *local, const struct local_run_outlet *outlet);
