/* The collector's side of the journals: moves every thread's events into spans. [collector] */
#pragma once

#include "lib/batcher.h"

#define JOURNAL_DRAIN_NO_TICK INT64_MAX

/* The time of the earliest tick that is waiting. */
int64_t journal_drain_first_tick_ns(void);

/* Sends the events up to until_ns, in whole spans from from_ns; only the last may be shorter. elapsed_ns is
 * the time since the last harvest. Returns whether there were any. */
bool journal_drain_send(struct batcher *batcher, int64_t from_ns, int64_t until_ns, int64_t elapsed_ns);

/* Throws away whatever is waiting. */
void journal_drain_discard(void);
