/* The files that a command writes. They appear whole at the end, or not at all: until then each is a hidden
 * file beside its place, which a fatal signal removes. One set for the process, and for one thread. */
#pragma once

#include "base/problem.h"

#include <sys/stat.h>

enum { OUTPUTS_MAX = 257 };

/* Makes outputs_open() refuse to replace this file. */
void outputs_protect(const struct stat *input);

/* Lets outputs_open() replace a recording, which it otherwise refuses to. */
void outputs_allow_recordings(void);

/* Creates the directory unless it is there. outputs_discard() takes it away again. One at most. */
int outputs_make_directory(const char *path, struct problem *problem);

/* Returns a descriptor for the caller to close, or -errno. Follows links. A device is opened as it is. */
int outputs_open(const char *path, struct problem *problem);

/* Returns 0, or -ENOSPC if a disk has no room for each of its outputs to be that large. */
int outputs_check_room(uint64_t size, struct problem *problem);

/* Puts all of them in their places. Returns 0 or -errno. */
int outputs_commit(struct problem *problem);

/* Removes what has not been committed. */
void outputs_discard(void);
