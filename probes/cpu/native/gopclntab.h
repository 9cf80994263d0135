/* The table in which a Go program, stripped or not, keeps its functions' names, lines and frame sizes.
 * It reads the formats of Go 1.18 and later, for 64-bit little-endian machines. No I/O. */
#pragma once

#include "base/text.h"

#include <stdint.h>

struct gopclntab {
	struct text names, units, files, values, functions;
	uint64_t text_start, n_functions;
	uint8_t instruction_size, flags_at;
};

struct go_function {
	const char *name, *file; /* within the table; the file may be empty */
	uint32_t line;           /* or 0 */
	int32_t frame_size;      /* how far the stack pointer has moved since the call, or -1 */
	bool is_outermost;
	bool switches_stacks;
};

/* Borrows the bytes, which need not be trusted. text_start serves if the table leaves it to the loader.
 * Returns 0 or -EINVAL. */
int gopclntab_init(struct gopclntab *table, struct text bytes, uint64_t text_start);

/* Returns whether a function lies at that address. */
bool gopclntab_find(const struct gopclntab *table, uint64_t address, struct go_function *function);
