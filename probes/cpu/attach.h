/* Finds the threads and descendants that a process already has. The kernel follows later ones. */
#pragma once

#include "probes/cpu/sampler.h"

/* Samples them all. Descendants that we may not sample are left out. Returns 0 or -errno. */
int attach_tree(struct sampler *sampler, pid_t root, struct problem *problem);
