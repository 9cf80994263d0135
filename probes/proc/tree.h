/* The processes being watched: one with its descendants, or all of the host's. */
#pragma once

#include "probes/proc/pid_scan.h"
#include "probes/proc/process.h"
#include "probes/proc/throttle.h"

struct tree {
	struct process *first; /* parents come before their children */
	pid_t root;            /* 0 for the host */
	bool has_ended;        /* the root has exited */
	struct pid_scan scan;
	unsigned n_guessed; /* spawns that the last poll counted without seeing them */
	struct throttle throttle;
	struct poll_sums *sums;
};

/* root is NULL for the host. With since_start, the first poll also counts all that went before.
 * Borrows the sums. Returns 0 or -ENOMEM. */
int tree_init(struct tree *tree, const struct task_stat *root, bool since_start, struct poll_sums *sums);
void tree_close(struct tree *tree);

void tree_poll(struct tree *tree, int64_t now_ns);
