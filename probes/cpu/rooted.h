/* Opens files as another process sees them, without trusting what it has put there. */
#pragma once

#include <sys/stat.h>
#include <sys/types.h>

/* Opens a regular file for reading, under the root directory of that process, or under ours if pid is 0.
 * Fills status. Returns the descriptor, or -1. */
int rooted_open(pid_t pid, const char *path, struct stat *status);
