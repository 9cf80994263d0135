/* Takes the static programs to a far end that has no earshot. A script for the shell there starts the earshot
 * in its PATH, or else asks for our programs one by one, runs them, and removes them. */
#pragma once

#include "base/problem.h"
#include "cli/run/probe_choice.h"
#include "cli/run/queue.h"

#include <limits.h>
#include <stdbool.h>

#define VIA_UPLOAD_SHELL "sh"

/* Starts zeroed, but for what the run needs. */
struct via_upload {
	unsigned probes;
	bool needs_log;

	bool has_shell; /* the script has replied */
	size_t n_files, n_sent;
	struct via_file {
		char path[PATH_MAX];
		size_t size;
	} files[N_PROBES + 3];
};

/* Whether this installation has static programs, for any processor. */
bool via_upload_is_possible(void);

/* These queue the shell's input, and return 0 or -errno. The reply is untrusted. */
int via_upload_start(struct queue *input, struct problem *problem);
int via_upload_answer(struct via_upload *upload, const char *reply, struct queue *input,
                      struct problem *problem);
