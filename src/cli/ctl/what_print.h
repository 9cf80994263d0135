/* earshot ctl what */
#pragma once

#include "net/address.h"

/* Returns an exit status. */
int what_print(const struct address *osc, bool as_json);
