#include "probes/cpu/jvm/method.h"

#include "base/macros.h"
#include "base/random.h"
#include "base/text.h"
#include "probes/cpu/runtime/memory.h"

#include <stdio.h>

enum { CACHE_SIZE = 2048, SYMBOL_SIZE = 256, INLINED_MAX = 32, LINE_TABLE_MAX = 2048 };

/* For all processes together. A page costs memory only once it is used. */
static struct {
	uint64_t key;
	struct frame frame;
} cache[CACHE_SIZE];

struct stream {
	const unsigned char *at, *end;
	int version;
};

/* A byte below 192 is a number's last. From Java 20, each byte is one more, so that none is zero. */
static uint32_t take_number(struct stream *stream)
{
	uint32_t sum = 0;

	for (int i = 0; i < 5 && stream->at < stream->end; i++) {
		const uint32_t byte = *stream->at++;

		sum += (byte - (stream->version >= 20)) << 6 * i;
		if (byte < 192)
			break;
	}
	return sum;
}

static uint32_t take_signed(struct stream *stream)
{
	const uint32_t number = take_number(stream);

	return number >> 1 ^ (0 - (number & 1));
}

/* The table follows the bytecode. It holds steps from the start of one line to the next, in no sure order. */
static uint32_t read_line(const struct jvm_layout *layout, pid_t tid, uint64_t constant, uint64_t index)
{
	enum { HAS_LINES = 1, LONG_STEP = 0xff };
	const uint64_t code_size = memory_number(tid, constant + layout->at[CONST_CODE_SIZE], 2);
	unsigned char table[LINE_TABLE_MAX];
	struct stream stream = { table, table + sizeof(table), layout->version };
	uint32_t start = 0, line = 0, best_start = 0, best_line = 0;

	if (index >= code_size || !(memory_number(tid, constant + layout->at[CONST_FLAGS], 1) & HAS_LINES) ||
	    !memory_read(tid, constant + layout->at[CONST_SIZE] + code_size, table, sizeof(table)))
		return 0;
	while (stream.at < stream.end && *stream.at) {
		const uint32_t byte = *stream.at++;

		start += byte == LONG_STEP ? take_signed(&stream) : byte >> 3;
		line += byte == LONG_STEP ? take_signed(&stream) : byte & 7;
		if (start <= index && start >= best_start) {
			best_start = start;
			best_line = line;
		}
	}
	return best_line;
}

static bool read_symbol(const struct jvm_layout *layout, pid_t tid, uint64_t pointer, char out[SYMBOL_SIZE])
{
	const uint64_t symbol = memory_word(tid, pointer);
	const size_t whole = memory_number(tid, symbol + layout->at[SYMBOL_LENGTH], 2);
	const size_t length = MIN(whole, SYMBOL_SIZE - 1);

	out[length] = '\0';
	return length && memory_read(tid, symbol + layout->at[SYMBOL_BODY], out, length);
}

/* A class does not say which jar it came from, so libraries are known by their packages. */
static bool is_library(const char *class)
{
	static const char *const packages[] = {
		"java/",
		"javax/",
		"jdk/",
		"sun/",
		"com/sun/",
		"jakarta/",
		"kotlin/",
		"kotlinx/",
		"scala/",
		"clojure/",
		"groovy/",
		"ch/qos/",
		"com/fasterxml/",
		"com/google/",
		"com/mysql/",
		"com/zaxxer/",
		"io/grpc/",
		"io/netty/",
		"okhttp3/",
		"okio/",
		"org/apache/",
		"org/eclipse/",
		"org/hibernate/",
		"org/junit/",
		"org/postgresql/",
		"org/slf4j/",
		"org/springframework/",
		"reactor/",
	};

	for (size_t i = 0; i < COUNT_OF(packages); i++)
		if (text_starts(text_of(class), packages[i]))
			return true;
	return strstr(class, "$$Lambda");
}

static bool describe(const struct jvm_layout *layout, pid_t tid, uint64_t constant, struct frame *frame)
{
	const uint64_t *at = layout->at, pool = memory_word(tid, constant + at[CONST_POOL]);
	const uint64_t entries = pool + at[POOL_SIZE];
	char class[SYMBOL_SIZE], name[SYMBOL_SIZE], whole[2 * SYMBOL_SIZE];

	if (!read_symbol(layout, tid, memory_word(tid, pool + at[POOL_CLASS]) + at[CLASS_NAME], class) ||
	    !read_symbol(layout, tid, entries + 8 * memory_number(tid, constant + at[CONST_NAME], 2), name))
		return false;
	*frame = (struct frame){ .is_own = !is_library(class), .is_named = true, .is_jit = true };
	for (char *slash = class; (slash = strchr(slash, '/'));)
		*slash = '.';
	snprintf(whole, sizeof(whole), "%s.%s", class, name);

	/* A long name loses its outer packages, and not its method. */
	const char *start = whole;

	while (strlen(start) >= NAME_SIZE - 1 && strchr(start, '.'))
		start = strchr(start, '.') + 1;
	name_of_file(start, frame->function);

	const uint64_t file = at[POOL_FILE] ? memory_number(tid, pool + at[POOL_FILE], 2) : 0;

	if (file && read_symbol(layout, tid, entries + 8 * file, name))
		name_of_file(name, frame->file);
	return true;
}

static bool add(const struct jvm_layout *layout, pid_t tid, uint64_t constant, uint64_t index,
                struct frames *frames)
{
	const uint64_t key = random_mix(random_mix(random_mix((uint64_t)tid) ^ constant) ^ index);
	struct frame *frame = &frames->at[frames->count];

	if (!constant || frames->count == FRAMES_MAX)
		return false;
	if (cache[key % CACHE_SIZE].key != key) {
		if (!describe(layout, tid, constant, frame))
			return false;
		frame->line = read_line(layout, tid, constant, index);
		cache[key % CACHE_SIZE].key = key;
		cache[key % CACHE_SIZE].frame = *frame;
	}
	*frame = cache[key % CACHE_SIZE].frame;
	frames->count++;
	return true;
}

bool jvm_method_add_interpreted(const struct jvm_layout *layout, pid_t tid, uint64_t method,
                                uint64_t bytecode, struct frames *frames)
{
	const uint64_t constant = memory_word(tid, method + layout->at[METHOD_CONST]);

	return add(layout, tid, constant, bytecode - constant - layout->at[CONST_SIZE], frames);
}

/* The tables that lead from compiled code back to bytecode. */
struct tables {
	uint64_t code, pcs, pcs_end, scopes, methods;
};

/* They followed the code until Java 23, and have had blocks of their own since. */
static struct tables find_tables(const struct jvm_layout *layout, pid_t tid, uint64_t nmethod)
{
	const uint64_t *at = layout->at, pcs = memory_number(tid, nmethod + at[NMETHOD_PCS], 4);

	if (!at[NMETHOD_IMMUTABLE_DATA])
		return (struct tables){
			.code = memory_word(tid, nmethod + at[BLOB_CODE_BEGIN]),
			.pcs = nmethod + pcs,
			.pcs_end = nmethod + memory_number(tid, nmethod + at[NMETHOD_DEPENDENCIES], 4),
			.scopes = memory_word(tid, nmethod + at[NMETHOD_SCOPES_BEGIN]),
			.methods = nmethod + memory_number(tid, nmethod + at[NMETHOD_METADATA], 4),
		};

	const uint64_t data = memory_word(tid, nmethod + at[NMETHOD_IMMUTABLE_DATA]);
	const uint64_t scopes = data + memory_number(tid, nmethod + at[NMETHOD_SCOPES_OFFSET], 4);

	return (struct tables){
		.code = nmethod + memory_number(tid, nmethod + at[BLOB_CODE_OFFSET], 4),
		.pcs = data + pcs,
		.pcs_end = scopes,
		.scopes = scopes,
		.methods = memory_word(tid, nmethod + at[BLOB_MUTABLE_DATA]) +
		           memory_number(tid, nmethod + at[BLOB_RELOCATION_SIZE], 4),
	};
}

/* Of the first call or safepoint at or after pc, or 0. */
static uint64_t find_scope(const struct jvm_layout *layout, pid_t tid, const struct tables *tables,
                           uint64_t pc)
{
	const uint64_t size = MAX(layout->at[PC_SIZE], 1), count = (tables->pcs_end - tables->pcs) / size;
	uint64_t low = 0, high = count;

	while (low < high) {
		const uint64_t middle = low + (high - low) / 2;
		const int32_t offset =
			(int32_t)memory_number(tid, tables->pcs + middle * size + layout->at[PC_OFFSET], 4);

		if (offset < (int64_t)(pc - tables->code))
			low = middle + 1;
		else
			high = middle;
	}
	return low < count ? memory_number(tid, tables->pcs + low * size + layout->at[PC_SCOPE], 4) : 0;
}

bool jvm_method_add_compiled(const struct jvm_layout *layout, pid_t tid, uint64_t nmethod, uint64_t pc,
                             struct frames *frames)
{
	const uint64_t outer = memory_word(tid, nmethod + layout->at[NMETHOD_METHOD]);
	const struct tables tables = find_tables(layout, tid, nmethod);
	const size_t count = frames->count;
	uint64_t scope = find_scope(layout, tid, &tables, pc);

	for (int i = 0; scope && i < INLINED_MAX; i++) {
		unsigned char bytes[15];
		struct stream stream = { bytes, bytes + sizeof(bytes), layout->version };

		if (!memory_read(tid, tables.scopes + scope, bytes, sizeof(bytes)))
			break;
		scope = take_number(&stream);

		const uint64_t method =
			memory_word(tid, tables.methods + 8 * ((uint64_t)take_number(&stream) - 1));
		const uint32_t place = take_number(&stream); /* one more than the bytecode's index */

		if (!add(layout, tid, memory_word(tid, method + layout->at[METHOD_CONST]), place - !!place,
		         frames))
			break;
		if (!scope && method == outer)
			return true;
	}
	frames->count = count;
	return add(layout, tid, memory_word(tid, outer + layout->at[METHOD_CONST]), UINT64_MAX, frames);
}
