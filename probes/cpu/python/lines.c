#include "probes/cpu/python/lines.h"

/* Pairs of steps, in bytes and in lines. In 3.9 a pair starts a range, and in 3.10 it ends one. */
static uint32_t find_in_pairs(int minor, struct text table, uint32_t line, uint64_t offset)
{
	uint64_t end = 0;

	for (size_t i = 0; i + 1 < table.length; i += 2) {
		const int8_t step = (int8_t)table.bytes[i + 1];
		const bool has_line = minor == 9 || step != INT8_MIN;

		end += (uint8_t)table.bytes[i];
		if (minor == 9 && end > offset)
			return line;
		if (has_line)
			line = (uint32_t)((int64_t)line + step);
		if (end > offset)
			return has_line ? line : 0;
	}
	return minor == 9 ? line : 0;
}

/* Six bits to a byte, the lowest first, with the sign in the lowest bit. */
static uint32_t read_signed(struct text bytes)
{
	uint32_t number = 0;

	for (size_t i = 0; i < bytes.length && i < 5; i++) {
		number |= (uint32_t)(bytes.bytes[i] & 63) << 6 * i;
		if (!(bytes.bytes[i] & 64))
			break;
	}
	return number & 1 ? 0 - (number >> 1) : number >> 1;
}

/* Only an entry's first byte has its top bit set. It holds a kind, and a count of two-byte instructions. */
static uint32_t find_in_locations(struct text table, uint32_t line, uint64_t offset)
{
	enum { SAME_LINE = 10, NO_COLUMNS = 13, NO_LOCATION = 15 };
	uint64_t end = 0;

	for (size_t i = 0; i < table.length; i++) {
		const unsigned byte = (uint8_t)table.bytes[i], kind = byte >> 3 & 15;

		if (byte < 128)
			continue;
		if (kind >= SAME_LINE && kind < NO_LOCATION)
			line += kind < NO_COLUMNS ? kind - SAME_LINE : read_signed(text_from(table, i + 1));
		end += 2 * (uint64_t)((byte & 7) + 1);
		if (end > offset)
			return kind == NO_LOCATION ? 0 : line;
	}
	return 0;
}

uint32_t python_line_find(int minor, struct text table, uint32_t first_line, uint64_t offset)
{
	return minor < 11 ? find_in_pairs(minor, table, first_line, offset)
	                  : find_in_locations(table, first_line, offset);
}
