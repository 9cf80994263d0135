/* Makes events of the change that a source is lost or back. They then go the way of any other. */
#pragma once

#include "server/state/server_state.h"

/* The presence_sink of a state, which is locked. */
void presence_events_raise(void *context, const struct presence_change *change, int64_t now_ns);

/* [control] Looks for sources that have fallen silent. Takes the lock. */
void presence_events_tend(struct server_state *state, int64_t now_ns);
