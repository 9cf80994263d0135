/* Runs another subcommand of this executable. It never forks, since the process callback would then take page
 * faults. */
#pragma once

#include "base/problem.h"

#include <stdatomic.h>

/* In that directory, until it ends or is cancelled. Returns 0, or -errno with what it complained of. */
int self_run(const char *const *argv, const char *directory, const atomic_bool *is_cancelled,
             struct problem *problem);
