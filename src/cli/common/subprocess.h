/* A process that works for this one: a server, a probe, a jackd. It has a session of its own, so the
 * terminal's signals never reach it, and of our descriptors it keeps only standard error. */
#pragma once

#include "base/problem.h"

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* The number of a subprocess's end of the channel, to put on its command line. */
#define SUBPROCESS_CHANNEL "3"

struct subprocess_spec {
	const char *const *argv;
	const char *variable;   /* NAME=VALUE for its environment, or NULL */
	bool ends_with_channel; /* it finishes at end of input there; any other is sent SIGTERM */
	bool is_mute;           /* it does not get our standard error either */
	int output, messages;   /* its standard output and error; 0 for /dev/null and for ours */
};

/* All zero while none is running. */
struct subprocess {
	pid_t pid;
	int channel; /* a stream socket */
	bool ends_with_channel;
};

/* Opens /dev/null, close-on-exec, as each standard descriptor that is closed, so that no socket of ours gets
 * its number. Call it first. */
void subprocess_reserve_standard_descriptors(void);

/* The subprocess is told to end when this process does, however that happens. Returns 0 or -errno. */
int subprocess_start(struct subprocess *subprocess, const struct subprocess_spec *spec,
                     struct problem *problem);

/* One line from the channel, without its newline, cut to fit. Returns 0, -EPIPE at the end, or -ETIMEDOUT. */
int subprocess_read_line(const struct subprocess *subprocess, char *line, size_t size, int64_t until_ns);

/* Whether any child of ours has ended. Does not reap it. */
bool child_has_ended(pid_t pid);

/* The same, but waits that long for it. */
bool child_ends_within(pid_t pid, int patience_ms);

/* Adds an option to a command line, unless value is NULL. Returns the new end. */
const char **subprocess_add_option(const char **end, const char *name, const char *value);

/* Tells it to end and waits, killing it if it will not. Returns its wait status, or 0 if none was running. */
int subprocess_stop(struct subprocess *subprocess);
