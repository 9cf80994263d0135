/* Makes an event of a source being lost or back. It then goes the way of any other. */
#pragma once

#include "server/intake/presence.h"

/* A presence_sink, whose context is an admission_control. Its state is locked. */
void presence_events_raise(void *context, const struct presence_change *change, int64_t now_ns);
