#include "probes/cpu/python/threads.h"

#include "base/clock.h"
#include "base/macros.h"
#include "probes/cpu/runtime/memory.h"
#include "probes/proc/file.h"

#include <stdlib.h>
#include <string.h>

/* Between searches for a thread that has no state, such as a numerical library's worker. */
#define SEARCH_PAUSE_NS (50 * NS_PER_MS)

/* A torn list may have no end. */
enum { STEPS_MAX = 4096 };

/* Its number in its own namespace. */
static pid_t find_inner_tid(pid_t tid)
{
	char status[16384];
	const char *line = file_read(NULL, status, sizeof(status), "/proc/%d/status", tid)
	                           ? NULL
	                           : strstr(status, "\nNSpid:");
	const char *last = line ? memrchr(line, '\t', (size_t)(strchrnul(line + 1, '\n') - line)) : NULL;

	return last ? (pid_t)strtol(last, NULL, 10) : tid;
}

/* A pthread_t points to the C library's record of the thread, which holds its number. */
static bool is_pthread_of(const struct python_thread *thread, uint64_t pthread)
{
#if defined(__x86_64__)
	static const uint64_t offsets[] = { 0x2d0, 0x30 }; /* in glibc, and in musl */
#else
	static const uint64_t offsets[] = { 0xd0, 0x20 };
#endif

	for (size_t i = 0; i < COUNT_OF(offsets); i++)
		if (memory_number(thread->tid, pthread + offsets[i], 4) == (uint64_t)thread->inner_tid)
			return true;
	return false;
}

static uint64_t frame_of(const struct python_layout *layout, pid_t tid, uint64_t state)
{
	const uint64_t pointer = memory_word(tid, state + layout->at[THREAD_FRAME]);

	return layout->minor == 11 || layout->minor == 12
	               ? memory_word(tid, pointer + layout->at[CFRAME_FRAME])
	               : pointer;
}

static uint64_t search(struct python_thread *thread, const struct python_layout *layout, uint64_t runtime)
{
	const uint16_t *at = layout->at;
	const pid_t tid = thread->tid;
	int n_steps = 0;

	for (uint64_t interpreter = memory_word(tid, runtime + at[RUNTIME_INTERPRETERS]);
	     interpreter && n_steps++ < STEPS_MAX;
	     interpreter = memory_word(tid, interpreter + at[INTERPRETER_NEXT])) {
		for (uint64_t state = memory_word(tid, interpreter + at[INTERPRETER_THREADS]);
		     state && n_steps++ < STEPS_MAX; state = memory_word(tid, state + at[THREAD_NEXT])) {
			const uint64_t id = memory_word(tid, state + at[THREAD_ID]);

			if (layout->minor >= 11 ? id != (uint64_t)thread->inner_tid
			                        : !is_pthread_of(thread, id))
				continue;
			thread->state = state;
			thread->id = id;

			const uint64_t frame = frame_of(layout, tid, state);

			if (frame)
				return frame;
		}
	}
	return 0;
}

uint64_t python_threads_find_frame(struct python_threads *threads, const struct python_layout *layout,
                                   const struct snapshot *snapshot, int64_t now_ns)
{
	const pid_t tid = snapshot->tid;
	struct python_thread *thread = &threads->kept[tid % PYTHON_THREADS_KEPT];
	uint64_t frame = 0;

	if (thread->tid != tid)
		*thread = (struct python_thread){ .tid = tid, .inner_tid = find_inner_tid(tid) };
	if (thread->state && memory_word(tid, thread->state + layout->at[THREAD_ID]) == thread->id)
		frame = frame_of(layout, tid, thread->state);
	if (frame || now_ns < thread->next_search_ns)
		return frame;
	frame = search(thread, layout, threads->runtime);
	thread->next_search_ns = frame ? 0 : now_ns + SEARCH_PAUSE_NS;
	return frame;
}
