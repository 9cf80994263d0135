/* The command given to --via, such as ssh. It has a process group of its own, so that Ctrl-C does not cut the
 * link that must carry it, and borrows the terminal only if it asks for a password. */
#pragma once

#include "base/problem.h"

#include <stdbool.h>
#include <sys/types.h>

struct via_transport {
	pid_t pid;
	int to, from; /* its standard input and output */
	int terminal; /* -1 unless it is on loan */
};

/* Runs these plain words at the far end. Returns 0 or -errno. */
int via_transport_start(struct via_transport *transport, const char *command, const char *words,
                        struct problem *problem);

/* Call on SIGCHLD, with SIGTTOU blocked. Returns -ENOTTY if it waits for a terminal that we do not have. */
int via_transport_lend_terminal(struct via_transport *transport, struct problem *problem);
void via_transport_take_terminal_back(struct via_transport *transport);

/* Closes the link, which tells the far end to finish. */
void via_transport_hang_up(struct via_transport *transport);

/* Hangs up, gives it a moment to end, and then ends it. Returns its wait status. */
int via_transport_stop(struct via_transport *transport, int patience_ms);
