/* Turns a snapshot of a server's memory into a recording, in memory that does not grow with it. */
#pragma once

#include "base/problem.h"

#include <stddef.h>
#include <stdint.h>

struct memory_saver;

/* from_ns becomes time 0. Borrows fd and name. NULL without memory. */
struct memory_saver *memory_saver_new(int fd, const char *name, int64_t from_ns);
void memory_saver_free(struct memory_saver *saver);

/* Leaves out what comes from to_ns on. Call it first. */
void memory_saver_set_end(struct memory_saver *saver, int64_t to_ns);

/* Takes the snapshot's bytes in order, in pieces of any size, and then finishes. They need not be trusted.
 * These two return 0 or -errno. */
int memory_saver_add(struct memory_saver *saver, const uint8_t *bytes, size_t size, struct problem *problem);
int memory_saver_finish(struct memory_saver *saver, uint64_t *n_events, struct problem *problem);
