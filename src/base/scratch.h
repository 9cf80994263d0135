/* Nameless files in $TMPDIR, which vanish when they are closed. */
#pragma once

#include "base/problem.h"

#include <limits.h>

/* Returns a descriptor, or -errno. */
int scratch_open(void);

/* Makes a private directory there, for files that need names. Returns 0 or -errno. */
int scratch_make_directory(char path[PATH_MAX]);
/* With the files in it. */
void scratch_remove_directory(const char *path);

/* Says that the task, such as "sort the events", failed there. Returns error, which is -errno. */
int scratch_fail(const char *task, int error, struct problem *problem);
