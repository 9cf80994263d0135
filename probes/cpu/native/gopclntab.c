#include "probes/cpu/native/gopclntab.h"

#include "base/macros.h"

#include <errno.h>

#define MAGIC_1_18 0xfffffff0U
#define MAGIC_1_20 0xfffffff1U

/* Offsets in the header, and in a function's record. */
enum { INSTRUCTION_SIZE_AT = 6, POINTER_SIZE_AT, N_FUNCTIONS_AT, TEXT_START_AT = 24, PARTS_AT = 32 };
enum { NAME_AT = 4, FRAME_SIZES_AT = 16, FILES_AT = 20, LINES_AT = 24, UNIT_AT = 32 };
enum { FLAGS_AT_1_18 = 37, FLAGS_AT_1_20 = 41 };
enum { FLAG_TOP_FRAME = 1, FLAG_WRITES_SP = 2 };
enum { INDEX_ENTRY_SIZE = 8 };

/* Gives 0 past the end. */
static uint64_t number_at(struct text bytes, uint64_t at, size_t size)
{
	uint64_t number = 0;

	if (at > bytes.length || size > bytes.length - at)
		return 0;
	while (size--)
		number = number << 8 | (unsigned char)bytes.bytes[at + size];
	return number;
}

static const char *string_at(struct text bytes, uint64_t at)
{
	return at < bytes.length && memchr(bytes.bytes + at, 0, bytes.length - at) ? bytes.bytes + at : "";
}

int gopclntab_init(struct gopclntab *table, struct text bytes, uint64_t text_start)
{
	struct text *const parts[] = { &table->names, &table->units, &table->files, &table->values,
		                       &table->functions };
	const uint64_t magic = number_at(bytes, 0, 4), stated_start = number_at(bytes, TEXT_START_AT, 8);

	if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || number_at(bytes, POINTER_SIZE_AT, 1) != 8)
		return -EINVAL;
	for (size_t i = 0; i < COUNT_OF(parts); i++) {
		const uint64_t at = number_at(bytes, PARTS_AT + 8 * i, 8);

		if (!at || at > bytes.length)
			return -EINVAL;
		*parts[i] = text_from(bytes, at);
	}
	table->text_start = stated_start ? stated_start : text_start;
	table->n_functions = number_at(bytes, N_FUNCTIONS_AT, 8);
	table->instruction_size = (uint8_t)number_at(bytes, INSTRUCTION_SIZE_AT, 1);
	table->flags_at = magic == MAGIC_1_18 ? FLAGS_AT_1_18 : FLAGS_AT_1_20;
	return table->n_functions && table->n_functions < table->functions.length / INDEX_ENTRY_SIZE
	               ? 0
	               : -EINVAL;
}

static uint32_t read_varint(struct text bytes, uint64_t *at)
{
	uint32_t number = 0;

	for (unsigned shift = 0; shift < 32; shift += 7) {
		const uint32_t byte = (uint32_t)number_at(bytes, (*at)++, 1);

		number |= (byte & 0x7f) << shift;
		if (byte < 0x80)
			break;
	}
	return number;
}

/* A list holds pairs: a change of value in zigzag form, and for how many instructions the value then holds.
 * Returns the value at that offset in the function, or -1. */
static int32_t value_at(const struct gopclntab *table, uint64_t list, uint64_t offset)
{
	uint32_t value = UINT32_MAX;

	for (uint64_t at = list, end = 0; list && at < table->values.length;) {
		const uint32_t change = read_varint(table->values, &at);

		if (!change && end)
			break;
		value += change & 1 ? ~(change >> 1) : change >> 1;
		end += (uint64_t)read_varint(table->values, &at) * table->instruction_size;
		if (offset < end)
			return value > INT32_MAX ? -1 : (int32_t)value;
	}
	return -1;
}

static uint64_t start_of(const struct gopclntab *table, uint64_t index)
{
	return number_at(table->functions, INDEX_ENTRY_SIZE * index, 4);
}

static void read_function(const struct gopclntab *table, uint64_t record, uint64_t offset,
                          struct go_function *function)
{
	const struct text bytes = table->functions;
	const uint64_t files = number_at(bytes, record + FILES_AT, 4),
		       unit = number_at(bytes, record + UNIT_AT, 4),
		       flags = number_at(bytes, record + table->flags_at, 1);
	const int32_t file = value_at(table, files, 0);
	/* The line of code that was inlined from another file would mislead. */
	const int32_t line = value_at(table, number_at(bytes, record + LINES_AT, 4),
	                              value_at(table, files, offset) == file ? offset : 0);

	*function = (struct go_function){
		.name = string_at(table->names, number_at(bytes, record + NAME_AT, 4)),
		.file = file < 0 ? ""
		                 : string_at(table->files,
		                             number_at(table->units, 4 * (unit + (uint64_t)file), 4)),
		.line = (uint32_t)MAX(line, 0),
		.frame_size = value_at(table, number_at(bytes, record + FRAME_SIZES_AT, 4), offset),
		.is_outermost = flags & FLAG_TOP_FRAME,
		.switches_stacks = flags & FLAG_WRITES_SP,
	};
}

bool gopclntab_find(const struct gopclntab *table, uint64_t address, struct go_function *function)
{
	const uint64_t offset = address - table->text_start;
	uint64_t low = 0, high = table->n_functions;

	if (offset < start_of(table, low) || offset >= start_of(table, high))
		return false;
	while (high - low > 1) {
		const uint64_t middle = (low + high) / 2;

		if (start_of(table, middle) <= offset)
			low = middle;
		else
			high = middle;
	}
	read_function(table, number_at(table->functions, INDEX_ENTRY_SIZE * low + 4, 4),
	              offset - start_of(table, low), function);
	return *function->name;
}
