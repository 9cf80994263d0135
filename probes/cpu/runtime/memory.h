/* Another process's memory, read while it runs. What comes back may be torn or hostile. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Reads all of it, or returns false and leaves zeroes. The first refusal is reported, in one line. */
bool memory_read(pid_t tid, uint64_t address, void *out, size_t size);

/* Reads as much as is mapped, and ends it with a NUL. */
void memory_read_string(pid_t tid, uint64_t address, char *out, size_t size);

/* An unsigned number of up to 8 bytes, or 0 if it cannot be read. Little-endian only. */
static inline uint64_t memory_number(pid_t tid, uint64_t address, size_t size)
{
	uint64_t number = 0;

	memory_read(tid, address, &number, size);
	return number;
}

static inline uint64_t memory_word(pid_t tid, uint64_t address)
{
	return memory_number(tid, address, sizeof(uint64_t));
}
