#include "probes/cpu/jvm/jvm.h"

#include "base/clock.h"
#include "base/macros.h"
#include "base/report.h"
#include "base/text.h"
#include "probes/cpu/jvm/method.h"
#include "probes/cpu/runtime/memory.h"

#include <stdlib.h>

#define RETRY_PAUSE_NS (25 * NS_PER_MS)

enum { ATTEMPTS = 40, HEAPS_MAX = 4, THREADS_MAX = 4096, THREADS_KEPT = 256, HOPS_MAX = 256 };

/* Bytes below the frame pointer, on x86-64. */
enum { SENDER_SP_SLOT = 8, METHOD_SLOT = 24, CALL_WRAPPER_SLOT = 48, BYTECODE_SLOT = 64 };

struct jvm {
	struct jvm_layout layout;
	int n_attempts;
	int64_t next_attempt_ns;
	struct heap {
		uint64_t low, high_at, map, shift;
	} heaps[HEAPS_MAX];
	size_t n_heaps; /* 0 until the JVM has been read */
	uint64_t call_return;
	struct known_thread {
		pid_t tid;
		uint64_t address; /* of its JavaThread, or 0 */
		int64_t next_search_ns;
	} threads[THREADS_KEPT];
	struct region library;
	char path[];
};

struct registers {
	uint64_t pc, sp, fp;
};

struct jvm *jvm_new(const struct region *region)
{
	const size_t size = strlen(region->path) + 1;
	struct jvm *jvm =
		text_ends(text_of(region->path), "/libjvm.so") ? calloc(1, sizeof(*jvm) + size) : NULL;

	if (jvm) {
		jvm->library = *region;
		jvm->library.path = memcpy(jvm->path, region->path, size);
	}
	return jvm;
}

bool jvm_owns_binary(const struct jvm *jvm, const char *path)
{
	const size_t length = strlen(jvm->path), tail = strlen("lib/server/libjvm.so");

	return length > tail && !strncmp(path, jvm->path, length - tail);
}

static void read_heaps(struct jvm *jvm, pid_t tid)
{
	const uint64_t *at = jvm->layout.at, array = memory_word(tid, at[CODE_HEAPS]);
	const uint64_t count = memory_number(tid, array + at[ARRAY_LENGTH], 4);

	/* That stub is made once all the heaps are there. */
	jvm->call_return = memory_word(tid, at[CALL_RETURN]);
	jvm->n_heaps = jvm->call_return ? MIN(count, HEAPS_MAX) : 0;
	for (size_t i = 0; i < jvm->n_heaps; i++) {
		const uint64_t heap = memory_word(tid, memory_word(tid, array + at[ARRAY_DATA]) + 8 * i);

		jvm->heaps[i] = (struct heap){
			.low = memory_word(tid, heap + at[HEAP_MEMORY] + at[SPACE_LOW]),
			.high_at = heap + at[HEAP_MEMORY] + at[SPACE_HIGH],
			.map = memory_word(tid, heap + at[HEAP_SEGMENT_MAP] + at[SPACE_LOW]),
			.shift = memory_number(tid, heap + at[HEAP_SEGMENT_SHIFT], 1) & 31,
		};
	}
}

static bool is_ready(struct jvm *jvm, pid_t tid, int64_t now_ns)
{
	static bool was_reported;
	char byte;

	if (jvm->n_heaps || jvm->n_attempts == ATTEMPTS || now_ns < jvm->next_attempt_ns)
		return jvm->n_heaps;
	jvm->next_attempt_ns = now_ns + RETRY_PAUSE_NS;
	if (!memory_read(tid, jvm->library.start, &byte, 1))
		return false;
#ifdef __x86_64__
	if (jvm_layout_read(&jvm->layout, &jvm->library, tid)) {
		read_heaps(jvm, tid);
		return jvm->n_heaps;
	}
#endif
	if (++jvm->n_attempts == ATTEMPTS && !was_reported) {
		was_reported = true;
		report("cannot read this JVM: \"jcmd PID Compiler.perfmap\" would name its compiled methods");
	}
	return false;
}

/* The piece of generated code around pc, or 0. Each byte of a heap's map says how far back to look. */
static uint64_t find_blob(const struct jvm *jvm, pid_t tid, uint64_t pc)
{
	enum { FREE = 0xff };
	const struct heap *heap = NULL;

	for (size_t i = 0; i < jvm->n_heaps; i++)
		if (pc >= jvm->heaps[i].low && (!heap || jvm->heaps[i].low > heap->low))
			heap = &jvm->heaps[i];
	if (!heap || pc >= memory_word(tid, heap->high_at))
		return 0;

	uint64_t segment = (pc - heap->low) >> heap->shift;
	uint8_t hop;

	for (int i = 0; i < HOPS_MAX && memory_read(tid, heap->map + segment, &hop, 1) && hop != FREE; i++) {
		if (!hop)
			return heap->low + (segment << heap->shift) + jvm->layout.at[HEAP_BLOCK_SIZE];
		segment -= hop;
	}
	return 0;
}

/* Beyond a sample's copy lie the outer frames, which seldom change. */
static uint64_t stack_word(const struct snapshot *snapshot, uint64_t address)
{
	uint64_t word;

	if (snapshot->stack_size < sizeof(word) ||
	    address - snapshot->sp > snapshot->stack_size - sizeof(word))
		return memory_word(snapshot->tid, address);
	memcpy(&word, snapshot->stack + (address - snapshot->sp), sizeof(word));
	return word;
}

/* An anchor is where a thread last left Java's code. */
static struct registers read_anchor(const struct jvm *jvm, pid_t tid, uint64_t anchor)
{
	const uint64_t *at = jvm->layout.at;
	const uint64_t sp = memory_word(tid, anchor + at[ANCHOR_SP]),
		       pc = memory_word(tid, anchor + at[ANCHOR_PC]);

	return (struct registers){ !sp  ? 0
		                   : pc ? pc
		                        : memory_word(tid, sp - 8),
		                   sp, memory_word(tid, anchor + at[ANCHOR_FP]) };
}

static bool is_thread_of(const struct jvm *jvm, const struct snapshot *snapshot, uint64_t thread)
{
	const uint64_t base = memory_word(snapshot->tid, thread + jvm->layout.at[THREAD_STACK_BASE]);

	return snapshot->sp < base &&
	       base - snapshot->sp <= memory_word(snapshot->tid, thread + jvm->layout.at[THREAD_STACK_SIZE]);
}

/* By its stack, which needs no translation between namespaces. The collector's threads are not listed. */
static uint64_t find_thread(struct jvm *jvm, const struct snapshot *snapshot, int64_t now_ns)
{
	static uint64_t all[THREADS_MAX];
	const pid_t tid = snapshot->tid;
	struct known_thread *known = &jvm->threads[tid % THREADS_KEPT];

	if (known->tid == tid &&
	    (known->address ? is_thread_of(jvm, snapshot, known->address) : now_ns < known->next_search_ns))
		return known->address;

	const uint64_t *at = jvm->layout.at, list = memory_word(tid, at[THREAD_LIST]);
	const size_t listed = memory_number(tid, list + at[LIST_LENGTH], 4), count = MIN(listed, THREADS_MAX);

	*known = (struct known_thread){ .tid = tid, .next_search_ns = now_ns + RETRY_PAUSE_NS };
	memory_read(tid, memory_word(tid, list + at[LIST_THREADS]), all, count * sizeof(*all));
	for (size_t i = 0; i < count && !known->address; i++)
		if (is_thread_of(jvm, snapshot, all[i]))
			known->address = all[i];
	return known->address;
}

/* A frame that is being built or taken down, or a stub's, has its return address in one of a few places. */
static struct registers guess_caller(const struct jvm *jvm, const struct snapshot *snapshot,
                                     struct registers at)
{
	const struct registers guesses[] = {
		{ stack_word(snapshot, at.sp), at.sp + 8, at.fp },
		{ stack_word(snapshot, at.fp + 8), at.fp + 16, stack_word(snapshot, at.fp) },
		{ stack_word(snapshot, at.sp + 8), at.sp + 16, stack_word(snapshot, at.sp) },
	};

	for (size_t i = 0; i < COUNT_OF(guesses); i++)
		if (find_blob(jvm, snapshot->tid, guesses[i].pc))
			return guesses[i];
	return (struct registers){ 0 };
}

/* Adds the methods that run in one machine frame, and returns its caller's registers, or zeroes. */
static struct registers step(const struct jvm *jvm, const struct snapshot *snapshot, struct registers at,
                             struct frames *frames)
{
	const struct jvm_layout *layout = &jvm->layout;
	const pid_t tid = snapshot->tid;
	const uint64_t blob = find_blob(jvm, tid, at.pc);
	const struct registers none = { 0 };
	char kind[32];

	if (!blob)
		return none;
	if (at.pc == jvm->call_return) {
		const uint64_t wrapper = stack_word(snapshot, at.fp - CALL_WRAPPER_SLOT);

		at = read_anchor(jvm, tid, wrapper + layout->at[CALL_ANCHOR]);
		frames->is_whole = !at.sp;
		return at;
	}
	memory_read_string(tid, memory_word(tid, blob + layout->at[BLOB_NAME]), kind, sizeof(kind));
	if (!strcmp(kind, "Interpreter")) {
		if (!jvm_method_add_interpreted(layout, tid, stack_word(snapshot, at.fp - METHOD_SLOT),
		                                stack_word(snapshot, at.fp - BYTECODE_SLOT), frames))
			return none;
		return (struct registers){ stack_word(snapshot, at.fp + 8),
			                   stack_word(snapshot, at.fp - SENDER_SP_SLOT),
			                   stack_word(snapshot, at.fp) };
	}
	if (text_ends(text_of(kind), "nmethod") && !jvm_method_add_compiled(layout, tid, blob, at.pc, frames))
		return none;

	const int32_t n_words = (int32_t)memory_number(tid, blob + layout->at[BLOB_FRAME_WORDS], 4);
	const uint64_t sp = at.sp + 8 * (uint64_t)n_words;
	const struct registers caller = { n_words > 0 ? stack_word(snapshot, sp - 8) : 0, sp,
		                          stack_word(snapshot, sp - 16) };

	return at.pc != snapshot->pc || find_blob(jvm, tid, caller.pc) ? caller
	                                                               : guess_caller(jvm, snapshot, at);
}

void jvm_add_frames(struct jvm *jvm, const struct snapshot *snapshot, int64_t now_ns, struct frames *frames)
{
	static struct frames java;
	struct registers at = { snapshot->pc, snapshot->sp, snapshot->fp };
	size_t n_native = 0;

	if (!is_ready(jvm, snapshot->tid, now_ns))
		return;
	while (n_native < frames->count && !frames->at[n_native].is_jit)
		n_native++;
	if (n_native) {
		const uint64_t thread = find_thread(jvm, snapshot, now_ns);

		if (!thread)
			return;
		at = read_anchor(jvm, snapshot->tid, thread + jvm->layout.at[THREAD_ANCHOR]);
		/* The anchor is of this moment. It is not the sample's if the thread has moved on. */
		if (n_native < frames->count &&
		    (!at.pc || stack_word(snapshot, at.sp - 8) != memory_word(snapshot->tid, at.sp - 8)))
			at = (struct registers){ frames->at[n_native].address + 1, frames->at[n_native].sp,
				                 0 };
	}
	java.count = 0;
	java.is_whole = false;
	for (int i = 0; at.pc && i < FRAMES_MAX; i++)
		at = step(jvm, snapshot, at, &java);
	if (!java.count)
		return;
	frames->count = MIN(n_native + java.count, FRAMES_MAX);
	frames->is_whole = java.is_whole;
	memcpy(frames->at + n_native, java.at, (frames->count - n_native) * sizeof(*java.at));
}
