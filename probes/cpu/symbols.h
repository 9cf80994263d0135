/* The functions of one executable or library, read with libdw. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

struct symbols;

/* Takes over fd. Also reads a separate debug file, if that process or we have one on disk. Returns NULL if
 * the file names no function. */
struct symbols *symbols_new(int fd, const char *path, pid_t pid);
void symbols_free(struct symbols *symbols);

/* Where the function of that name starts, or 0. It searches them all. */
uint64_t symbols_address_of(const struct symbols *symbols, const char *name);

/* The memory that they take. */
size_t symbols_size(const struct symbols *symbols);

/* The function at that address, as the file numbers them, or NULL. */
const char *symbols_find(const struct symbols *symbols, uint64_t address);
