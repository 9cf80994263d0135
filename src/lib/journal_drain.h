/* The collector's side of the journals: moves every thread's events into spans. [collector] */
#pragma once

#include "lib/collector.h"

/* For struct collector_client. */
int64_t journal_drain_first_tick_ns(void);
void journal_drain_send(struct batcher *batcher, int64_t from_ns, int64_t until_ns, int64_t elapsed_ns);

/* Throws away whatever is waiting. */
void journal_drain_discard(void);
