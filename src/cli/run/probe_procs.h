/* The probe programs that watch one process for us. */
#pragma once

#include "cli/common/subprocess.h"
#include "cli/run/probe_choice.h"

enum { LOGS_MAX = 16, READY_LINE_SIZE = 128 };

struct probe_procs_spec {
	pid_t pid;
	bool is_held;       /* it is a command that has yet to start */
	const char *source; /* NULL for the probes' default */
	const char *server; /* an ADDR, or "-" for the descriptor in stream */
	int stream;
	int messages;            /* their standard error, or 0 for ours */
	const char *net_filter;  /* or NULL */
	const char *const *logs; /* for earshot-log to follow, ending with NULL; or NULL */
};

struct probe_procs {
	unsigned attached; /* a set of probes */
	struct subprocess probe[N_PROBES], log;
	char ready_line[N_PROBES][READY_LINE_SIZE];
};

/* Returns 0, or -ENOENT with the remedy. */
int probe_procs_find(enum probe_id id, char *path, struct problem *problem);

/* Starts the wanted probes side by side, and returns when each is listening or has been reported. Each type
 * is left to one of them. Preload is no program: if wanted, it is taken to be attached. */
void probe_procs_start(struct probe_procs *procs, unsigned wanted, const struct probe_procs_spec *spec);

/* Whether any of the programs is still running. */
bool probe_procs_is_listening(const struct probe_procs *procs);

/* Waits until they have sent what is left. */
void probe_procs_stop(struct probe_procs *procs);
