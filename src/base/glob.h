/* Case-insensitive globs: * is any run of characters, ? is one, [a-z] one of a set and [!a-z] one outside it.
 */
#pragma once

#include "base/text.h"

/* The length of the set that pattern starts with, brackets included, or 0 if it is not closed. */
size_t glob_set_length(struct text pattern);

/* Takes at most pattern.length x name.length steps, and no memory. An unclosed set matches nothing. */
bool glob_match(struct text pattern, struct text name);
