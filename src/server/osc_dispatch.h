/* From a datagram of OSC to the command that obeys it. */
#pragma once

#include "server/console.h"
#include "server/osc_peer.h"

/* [control] Answers what it refuses with /error. */
void osc_dispatch(struct console *console, const uint8_t *bytes, size_t size, const struct osc_peer *peer);
