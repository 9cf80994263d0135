/* Finds the variables and functions that a runtime's binary exports, which stripping leaves in place. */
#pragma once

#include "probes/cpu/binaries.h"

/* Sets the address of each name in the thread's process, or 0. The region is the binary's code. */
void exports_find(const struct region *region, pid_t tid, const char *const *names, uint64_t *addresses,
                  size_t count);
