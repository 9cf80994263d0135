/* The name of the logger that wrote a line of text. */
#pragma once

#include "probes/log/header.h"

/* From around the level that header_find_level() found. Empty unless a word is plainly such a name. */
struct text logger_find(const struct header *header);
