/* Empties the trays into spans. It never allocates: the program's malloc() may not expect a thread. [sender]
 */
#pragma once

#include "lib/batcher.h"

/* The kinds that a comma-separated list of types names, a bit for each. Other types are passed over. */
unsigned spans_kinds_in(const char *list);

void spans_init(void);

/* Sends the events up to until_ns, in whole spans from from_ns; only the last may be shorter. Returns whether
 * there were any. */
bool spans_send(struct batcher *batcher, int64_t from_ns, int64_t until_ns);
