/* earshot serve --tablet */
#pragma once

#include "server/server.h"

/* Opens OSC to the local network and sets the reply port, unless other flags have said how. Returns 0 or
 * -errno. */
int tablet_setup_prepare(struct server_settings *settings, struct problem *problem);

/* Prints what to type into the app. */
void tablet_setup_explain(const struct endpoint *osc, uint16_t reply_port);
