/* A server's stats on standard output, for people and for programs. */
#pragma once

#include "cli/client/stats.h"

void stats_print_text(const struct stats *stats);
void stats_print_json(const struct stats *stats);
