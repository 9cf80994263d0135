/* From a message to the command that obeys it. */
#pragma once

#include "server/commands/osc_request.h"

/* [control] Returns 0, or -errno having changed nothing. */
int osc_dispatch(const struct osc_request *request);

/* Whether it is a command with its argument in the address, such as /preset/load/NAME. */
bool osc_is_button(const char *address);

/* An answer to an answer could set two servers talking for ever. */
bool osc_is_answer(const struct osc_message *message);
