/* CPython's tables from an instruction to its line, whose format changed in 3.10 and in 3.11. */
#pragma once

#include "base/text.h"

#include <stdint.h>

/* The line of the instruction at that offset in bytes, or 0 if it has none. */
uint32_t python_line_find(int minor, struct text table, uint32_t first_line, uint64_t offset);
