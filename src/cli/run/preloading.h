/* Puts the preload library into a command. */
#pragma once

#include "cli/run/target.h"

#include <limits.h>

/* Finds the library, if the loader can be given its path. Returns 0 or -errno. */
int preloading_find(char library[PATH_MAX], struct problem *problem);

/* Returns -ENOEXEC if the loader would leave the library out of this command. */
int preloading_check(const struct target *target, struct problem *problem);

/* Sets the variables of a command that is being held, given the set of probes that are attached. */
void preloading_apply(const struct target *target, const char *library, const char *source,
                      unsigned attached);
