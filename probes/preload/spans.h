/* Drains the event buffers into spans. It never allocates: the program's malloc() may not expect a thread. */
#pragma once

#include "lib/batcher.h"

/* The kinds that a comma-separated list of types names, a bit for each. Other types are passed over. */
unsigned spans_kinds_in(const char *list);

void spans_init(void);

/* For struct collector_client. */
void spans_send(struct batcher *batcher, int64_t from_ns, int64_t until_ns, int64_t elapsed_ns);
