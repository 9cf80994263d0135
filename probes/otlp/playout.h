/* Holds events that came in batches, and sends each a constant time after it happened. It reads no clock. */
#pragma once

#include "lib/outlet.h"
#include "wire/events.h"

enum { PLAYOUT_DELAY_MAX_S = 60 };

/* Borrows the outlet. NULL without memory. */
struct playout *playout_new(struct outlet *outlet, int64_t delay_ns, int64_t now_ns);

/* Sends what is left at once, and a goodbye for each source. */
void playout_close(struct playout *playout, int64_t now_ns);

/* Adds one event to the request being read. Its time is on its source's clock, or 0 if unknown. One that was
 * derived from earlier requests says nothing about that clock. */
void playout_add(struct playout *playout, const struct events *events, bool is_derived, int64_t now_ns);

/* These end the request. The first returns false, and keeps none of it, if it does not fit. wall_ns is this
 * host's time since the epoch. */
bool playout_commit(struct playout *playout, int64_t now_ns, int64_t wall_ns);
void playout_cancel(struct playout *playout);

/* Whether requests should wait until some events have been sent. */
bool playout_is_full(const struct playout *playout);
bool playout_is_empty(const struct playout *playout);

/* Sends what is due, and returns when to call it again. */
int64_t playout_advance(struct playout *playout, int64_t now_ns);
