/* earshot ctl get, and bindings */
#pragma once

#include "osc/client.h"

/* Prints the controls that match, or all if pattern is NULL: as OSC has them, or in their units.
 * Returns 0 or -errno. */
int controls_print(struct osc_client *client, const char *pattern, bool in_units, bool as_json,
                   struct problem *problem);

/* Prints each MIDI message that is bound, and its address. Returns an exit status. */
int bindings_print(const struct address *osc, bool as_json);
