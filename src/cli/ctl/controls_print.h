/* earshot ctl get */
#pragma once

#include "osc/client.h"

/* Prints the controls that match, or all if pattern is NULL: as OSC has them, or in their units.
 * Returns 0 or -errno. */
int controls_print(struct osc_client *client, const char *pattern, bool in_units, bool as_json,
                   struct problem *problem);
