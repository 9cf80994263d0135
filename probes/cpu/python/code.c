#include "probes/cpu/python/code.h"

#include "base/macros.h"
#include "base/random.h"
#include "probes/cpu/python/lines.h"
#include "probes/cpu/runtime/memory.h"

#include <limits.h>
#include <stdio.h>

enum { CACHE_SIZE = 2048, STRING_MAX = 512, LINE_TABLE_MAX = 64 * 1024 };

/* For all processes together. A page costs memory only once it is used. */
static struct {
	uint64_t key;
	struct frame frame;
} cache[CACHE_SIZE];

static uint64_t field(const unsigned char *head, size_t offset, size_t size)
{
	uint64_t value = 0;

	memcpy(&value, head + offset, size);
	return value;
}

static size_t put_utf8(char *out, uint32_t point)
{
	const size_t n_more = (point >= 0x80) + (size_t)(point >= 0x800) + (point >= 0x10000);

	out[0] = (char)(n_more ? 0xff80U >> n_more | point >> 6 * n_more : point);
	for (size_t i = 1; i <= n_more; i++)
		out[i] = (char)(0x80 | (point >> 6 * (n_more - i) & 63));
	return n_more + 1;
}

/* A string is an array of code points, each of 1, 2 or 4 bytes. A long one keeps its end. */
static bool read_string(const struct python_layout *layout, pid_t tid, uint64_t address,
                        char out[4 * STRING_MAX + 1])
{
	enum { COMPACT = 1 << 5, ASCII = 1 << 6 };
	const uint64_t state = memory_number(tid, address + layout->at[STRING_STATE], 1);
	const uint64_t length = memory_word(tid, address + layout->at[STRING_LENGTH]);
	const size_t width = state >> 2 & 7, count = MIN(length, STRING_MAX);
	const uint64_t wide_extra = layout->minor < 12 ? 24 : 16;
	const uint64_t start = address + layout->at[STRING_ASCII] + (state & ASCII ? 0 : wide_extra);
	unsigned char points[4 * STRING_MAX];

	if (!(state & COMPACT) || (width != 1 && width != 2 && width != 4) || length > PATH_MAX ||
	    !memory_read(tid, start + (length - count) * width, points, count * width))
		return false;
	for (size_t i = 0; i < count; i++) {
		const uint32_t point = (uint32_t)field(points, i * width, width);
		const bool is_fit = point >= ' ' && point < 0x110000 && (point < 0xd800 || point > 0xdfff);

		out += put_utf8(out, is_fit ? point : '?');
	}
	*out = '\0';
	return true;
}

static uint32_t read_line(const struct python_layout *layout, pid_t tid, uint64_t table, uint32_t first_line,
                          uint64_t offset)
{
	static char bytes[LINE_TABLE_MAX];
	const uint64_t whole = memory_word(tid, table + layout->at[BYTES_SIZE]);
	const size_t size = MIN(whole, sizeof(bytes));

	if (!memory_read(tid, table + layout->at[BYTES_DATA], bytes, size))
		return 0;
	return python_line_find(layout->minor, (struct text){ bytes, size }, first_line, offset);
}

bool python_is_library(const char *path)
{
	static const char *const marks[] = { "/lib/python3", "/lib64/python3", "/site-packages/",
		                             "/dist-packages/", "<frozen " };

	for (size_t i = 0; i < COUNT_OF(marks); i++)
		if (strstr(path, marks[i]))
			return true;
	return false;
}

static void set_names(struct frame *frame, char *name, const char *path)
{
	const char *end = path;

	for (char *mark; (mark = strstr(name, "<locals>."));)
		memmove(mark, mark + strlen("<locals>."), strlen(mark + strlen("<locals>.")) + 1);
	name_of_file(strcmp(name, "<module>") != 0 ? name : path, frame->function);
	while (strlen(end) >= sizeof(frame->file) || (*end & 0xc0) == 0x80)
		end++;
	memcpy(frame->file, end, strlen(end) + 1);
	/* Code that a library generates, as for a dataclass, has the file name of "python -c". */
	frame->is_own = !python_is_library(path) && !(*path == '<' && strstr(name, "__"));
	frame->is_named = true;
}

static uint64_t offset_of(const struct python_layout *layout, uint64_t code, uint64_t instruction)
{
	const int64_t offset = layout->minor >= 11
	                               ? (int64_t)(instruction - code - layout->at[CODE_INSTRUCTIONS])
	                               : (int64_t)(int32_t)instruction * (layout->minor == 10 ? 2 : 1);

	/* A frame that has not begun is just before its first instruction. */
	return (uint64_t)MAX(offset, 0);
}

bool python_code_describe(const struct python_layout *layout, pid_t tid, uint64_t code, uint64_t instruction,
                          struct frame *frame)
{
	unsigned char head[PYTHON_HEAD_MAX];
	char name[4 * STRING_MAX + 1], path[4 * STRING_MAX + 1];
	const uint16_t *at = layout->at;

	if (!memory_read(tid, code, head, MAX(MAX(at[CODE_LINES], at[CODE_NAME]), at[CODE_FILE]) + 8U) ||
	    at[CODE_FIRST_LINE] > at[CODE_LINES])
		return false;

	const uint64_t name_at = field(head, at[CODE_NAME], 8), path_at = field(head, at[CODE_FILE], 8);
	const uint64_t lines_at = field(head, at[CODE_LINES], 8),
		       offset = offset_of(layout, code, instruction);
	const uint32_t first_line = (uint32_t)field(head, at[CODE_FIRST_LINE], 4);
	/* With the object's own fields, since a freed object's address is soon used again. */
	const uint64_t facts[] = { (uint64_t)tid, code, name_at, path_at, lines_at, first_line, offset };
	uint64_t key = 0;

	for (size_t i = 0; i < COUNT_OF(facts); i++)
		key = random_mix(key ^ facts[i]);
	if (cache[key % CACHE_SIZE].key == key) {
		*frame = cache[key % CACHE_SIZE].frame;
		return true;
	}
	if (!read_string(layout, tid, name_at, name) || !read_string(layout, tid, path_at, path))
		return false;
	*frame = (struct frame){ .line = read_line(layout, tid, lines_at, first_line, offset) };
	set_names(frame, name, path);
	cache[key % CACHE_SIZE].key = key;
	cache[key % CACHE_SIZE].frame = *frame;
	return true;
}
