/* Makes events of the news that a source is lost or back. They then go the way of any other. */
#pragma once

#include "server/desk.h"

/* The presence_sink of a desk, which is locked. */
void roll_call_raise(void *context, const struct presence_news *news, int64_t now_ns);

/* [control] Looks for sources that have fallen silent. Takes the lock. */
void roll_call_tend(struct desk *desk, int64_t now_ns);
