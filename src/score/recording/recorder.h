/* Writes a recording. A thread of its own waits for the disk, so that nobody else does. */
#pragma once

#include "base/problem.h"
#include "wire/events.h"

struct recorder;

/* Refuses a file that recorder_open() would not replace, and touches nothing. */
int recorder_check_path(const char *path, bool may_replace, struct problem *problem);

/* start_ns becomes time 0. Without may_replace, a file that holds anything is refused. Returns 0 or -errno.
 */
int recorder_open(struct recorder **out, const char *path, bool may_replace, int64_t start_ns,
                  struct problem *problem);

/* These are for one thread at a time. With 16 MiB waiting for the disk, more is left out. */
void recorder_add(struct recorder *recorder, const struct events *events);
void recorder_add_mix(struct recorder *recorder, int64_t ns, struct text preset);
/* Marks the place among the events from which the next mix holds. home is the host's name, or empty. */
void recorder_add_edit(struct recorder *recorder, int64_t ns, struct text home);
void recorder_add_gap(struct recorder *recorder, struct gap gap);
void recorder_add_goodbye(struct recorder *recorder, int64_t ns, struct text source);
void recorder_add_stacks(struct recorder *recorder, int64_t ns, struct text source, struct text pack);
/* The wall clock's reading at ns. Call it at the start, and as often as recorder_advance(). */
void recorder_set_clock(struct recorder *recorder, int64_t ns, int64_t epoch_ns);
/* Call it ten times a second. */
void recorder_advance(struct recorder *recorder, int64_t now_ns);

/* [any] Returns 0, or -errno once something could not be written. */
int recorder_check(struct recorder *recorder, struct problem *problem);

/* Finishes the file, unless the disk takes nothing for five seconds. recorder may be NULL. Returns the same.
 */
int recorder_close(struct recorder *recorder, struct problem *problem);
