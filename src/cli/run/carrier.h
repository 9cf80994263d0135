/* The command given to --via, such as ssh. It has a process group of its own, so that Ctrl-C does not cut the
 * link that must carry it, and borrows the terminal only if it asks for a password. */
#pragma once

#include "base/problem.h"

#include <stdbool.h>
#include <sys/types.h>

struct carrier {
	pid_t pid;
	int to, from; /* its standard input and output */
	int terminal; /* -1 unless it is on loan */
};

/* Starts the far end's earshot through it. Returns 0 or -errno. */
int carrier_start(struct carrier *carrier, const char *command, struct problem *problem);

/* Call on SIGCHLD, with SIGTTOU blocked. Returns -ENOTTY if it waits for a terminal that we do not have. */
int carrier_lend_terminal(struct carrier *carrier, struct problem *problem);
void carrier_take_terminal_back(struct carrier *carrier);

/* Closes the link, which tells the far end to finish. */
void carrier_hang_up(struct carrier *carrier);

/* Hangs up, gives it a moment to end, and then ends it. Returns its wait status. */
int carrier_stop(struct carrier *carrier, int patience_ms);
