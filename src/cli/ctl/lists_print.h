/* "earshot ctl routes" and "earshot ctl rules". */
#pragma once

#include "net/address.h"

/* Both return an exit status. */
int routes_print(const struct address *osc, bool as_json);
int rules_print(const struct address *osc, bool as_json);
