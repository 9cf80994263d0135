/* earshot ctl stats */
#pragma once

#include "net/address.h"

/* Returns an exit status. */
int stats_print(const struct address *osc, bool as_json);
