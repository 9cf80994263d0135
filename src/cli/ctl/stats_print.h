/* earshot ctl stats */
#pragma once

#include "base/address.h"

/* Returns an exit status. */
int stats_print(const struct address *osc, bool as_json);
