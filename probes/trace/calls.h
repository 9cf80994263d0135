/* This architecture's system calls: their names, and the family of each. */
#pragma once

#include "probes/trace/shared.h"

/* NULL for a call that is newer than the headers that we were built with. */
const char *calls_name(int number);

void calls_fill_rules(struct trace_rule rules[TRACE_CALLS_MAX]);
