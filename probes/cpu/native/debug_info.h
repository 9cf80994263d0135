/* Source files, lines and inlined calls, from the DWARF of a program that was built with -g. */
#pragma once

#include <libelf.h>
#include <stdint.h>

enum { INLINE_DEPTH_MAX = 16 };

struct source_place {
	const char *symbol, *file; /* either may be NULL */
	uint32_t line;
};

struct debug_info;

/* Borrows elf, and reads all that it needs of it at once. Returns NULL if there is nothing to read. */
struct debug_info *debug_info_new(Elf *elf);
void debug_info_free(struct debug_info *info);

/* Gives the function at that address and then the calls inlined in it, and returns how many there are. */
size_t debug_info_find(struct debug_info *info, uint64_t address,
                       struct source_place places[INLINE_DEPTH_MAX]);
