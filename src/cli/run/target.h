/* The command that is being heard. It runs as if this process were not there: in our process group, with the
 * descriptors, signal dispositions and signal mask that we were given. */
#pragma once

#include "base/problem.h"
#include "cli/run/group_signal.h"

#include <signal.h>
#include <stdbool.h>

/* As in a shell. */
enum { EXIT_NOT_EXECUTABLE = 126, EXIT_NOT_FOUND = 127, EXIT_SIGNALLED = 128 };

struct target {
	char *const *argv;
	bool ignores_children; /* SIGCHLD was ignored when we started */
	pid_t pid;
	int gate; /* holds it back from exec, then brings the reason if that fails */
	struct group_signal group_signal;
	int64_t start_ns, end_ns;
};

/* Call before starting any other process. */
void target_init(struct target *target, char *const *argv);

/* Returns -ENOENT if the command is surely missing, so that a typing mistake starts and replaces nothing. */
int target_look_up(const struct target *target, struct problem *problem);

/* Gives the command its pid, but holds it back, so that probes can attach first. From here on every signal of
 * ours is blocked. server becomes its $EARSHOT_SERVER. Returns 0 or -errno. */
int target_prepare(struct target *target, const char *server, struct problem *problem);

/* Adds NAME=VALUE to the environment of a command that is being held. */
void target_set_variable(const struct target *target, const char *format, ...) PRINTF_LIKE(2, 3);

/* Lets it go. If it cannot be executed this returns -errno, and it exits with 126 or 127, as in a shell. */
int target_release(struct target *target, struct problem *problem);

/* Passes signals on, and stops when it stops, until it has ended. Its totals stay in /proc until it is
 * reaped. */
void target_wait(struct target *target);

/* Returns its wait status. */
int target_reap(struct target *target);

/* Returns the exit status in a wait status, or dies of the signal in it. */
int target_pass_on_status(int status);
