/* The kernel's small text files. One that is read often stays open: that is cheaper, it cannot pass to
 * another process with the same number, and it still answers its owner once the process is a zombie. */
#pragma once

#include "base/macros.h"

#include <stdbool.h>
#include <stddef.h>

/* Starts zeroed. */
struct file {
	int fd;
	bool is_open;
};

/* Takes the descriptors that we may have, up to a limit. Files beyond those are opened for each read. */
void file_raise_limit(void);

/* Fills out with as much of the text as fits, terminated. A NULL file reads it once. Returns 0 or -errno. */
int file_read(struct file *file, char *out, size_t size, const char *path_format, ...) PRINTF_LIKE(4, 5);
void file_close(struct file *file);

/* Reads up to n numbers that white space separates. A word, or a missing number, is 0. */
void file_numbers(const char *text, uint64_t *numbers, size_t n);

/* The number after the key that starts a line, or 0. */
uint64_t file_value(const char *text, const char *key);

/* How far a counter has risen. One that was reset has not. */
static inline uint64_t rise(uint64_t before, uint64_t after)
{
	return after > before ? after - before : 0;
}
