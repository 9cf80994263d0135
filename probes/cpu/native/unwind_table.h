/* Unwind rules from a file's .eh_frame, which libdw reads, or from a Go function's frame size. */
#pragma once

#include "probes/cpu/native/gopclntab.h"
#include "probes/cpu/native/unwind_rule.h"

#include <elfutils/libdw.h>

struct unwind_rule unwind_table_find(Dwarf_CFI *table, uint64_t address);
struct unwind_rule unwind_table_rule_of_go(const struct go_function *function);
