/* Nameless files in $TMPDIR, which vanish when they are closed. */
#pragma once

#include "base/problem.h"

/* Returns a descriptor, or -errno. */
int scratch_open(void);

/* Says that the task, such as "sort the events", failed there. Returns error, which is -errno. */
int scratch_fail(const char *task, int error, struct problem *problem);
