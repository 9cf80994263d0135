/* Announces the OSC port through Avahi, as _osc._udp. Any call to Avahi may wait on D-Bus, so all are made on
 * a thread of its own. Both functions are [control]. */
#pragma once

#include "net/endpoint.h"

struct discovery;

/* As "NAME on HOST", whenever the daemon runs. Returns NULL if it never can, and says why. */
struct discovery *discovery_start(const char *name, const struct endpoint *osc, bool is_quiet);

/* Takes NULL too. */
void discovery_stop(struct discovery *discovery);
