#include "probes/cpu/python/python.h"

#include "base/clock.h"
#include "base/libc_compat.h"
#include "base/macros.h"
#include "base/report.h"
#include "base/text.h"
#include "probes/cpu/python/code.h"
#include "probes/cpu/python/threads.h"
#include "probes/cpu/runtime/exports.h"
#include "probes/cpu/runtime/memory.h"
#include "probes/proc/file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A deeper stack loses its outer frames. */
enum { CALLS_MAX = 256, ATTEMPTS = 2, BUSY_THREADS_KEPT = 8, MENDING_ATTEMPTS = 8 };

#define LATE_NS (500 * NS_PER_US)

/* The innermost first. */
struct calls {
	struct call {
		uint64_t code, instruction;
		bool is_entry; /* C called the interpreter to run it */
	} at[CALLS_MAX];
	size_t count;
};

struct python {
	struct python_layout layout;
	struct python_threads threads;
	struct last_busy {
		pid_t tid;
		struct calls calls;
		struct calls donor; /* the last stack that gave a cut one its callers */
	} last_busy[BUSY_THREADS_KEPT];
	uint64_t start, end;    /* of the interpreter's code */
	char library_path[256]; /* "PREFIX/lib/" */
};

static int minor_of(const char *path, pid_t tid, uint64_t version)
{
	const char *name = strstr(basename(path), "python3.");

	/* Py_Version came with 3.11. */
	if (version)
		return (int)memory_number(tid, version + 2, 1);
	return name ? (int)strtol(name + strlen("python3."), NULL, 10) : 0;
}

struct python *python_new(const struct region *region, pid_t tid)
{
	enum { RUNTIME, VERSION, EVALUATE, N_NAMES };
	static const char *const names[] = { "_PyRuntime", "Py_Version", "PyEval_EvalCode" };
	static bool was_reported;
	const char *base = basename(region->path);
	struct python_layout layout;
	uint64_t addresses[N_NAMES];
	char byte;

	if (!text_starts(text_of(base), "python") && !text_starts(text_of(base), "libpython"))
		return NULL;
	exports_find(region, tid, names, addresses, N_NAMES);
	if (addresses[EVALUATE] < region->start || addresses[EVALUATE] >= region->end ||
	    !memory_read(tid, addresses[EVALUATE], &byte, 1))
		return NULL;

	const int minor = minor_of(region->path, tid, addresses[VERSION]);

	if (!addresses[RUNTIME] || !python_layout_find(&layout, minor, tid, addresses[RUNTIME])) {
		char name[NAME_SIZE];

		name_of_file(base, name);
		/* Unless it has just ended. */
		if (!was_reported && memory_read(tid, addresses[EVALUATE], &byte, 1)) {
			report("cannot name the Python functions of %s: only the usual builds of CPython 3.9 "
			       "to 3.14 "
			       "are known",
			       name);
			was_reported = true;
		}
		return NULL;
	}

	struct python *python = calloc(1, sizeof(*python));
	const int prefix_length = (int)(base - region->path) - (int)strlen("bin/");

	if (!python)
		return NULL;
	python->layout = layout;
	python->threads.runtime = addresses[RUNTIME];
	python->start = region->start;
	python->end = region->end;
	snprintf(python->library_path, sizeof(python->library_path), "%.*slib/", MAX(prefix_length, 0),
	         region->path);
	return python;
}

bool python_owns_binary(const struct python *python, const char *path)
{
	return python_is_library(path) || text_starts(text_of(path), python->library_path);
}

/* Only the links, and quickly, since the thread runs on meanwhile. */
static bool read_calls(const struct python_layout *layout, pid_t tid, uint64_t frame, struct calls *calls)
{
	enum { OWNED_BY_C = 3, TAG_BITS = 3 };
	const uint16_t *at = layout->at;
	const size_t size =
		MAX(MAX(at[FRAME_BACK], at[FRAME_CODE]), MAX(at[FRAME_INSTRUCTION], at[FRAME_ENTRY])) + 8U;
	unsigned char head[PYTHON_HEAD_MAX];

	calls->count = 0;
	for (int i = 0; frame && calls->count < CALLS_MAX; i++) {
		struct call *call = &calls->at[calls->count];

		if (i > 2 * CALLS_MAX || !memory_read(tid, frame, head, size))
			return false;
		memcpy(&frame, head + at[FRAME_BACK], sizeof(frame));
		if (layout->minor >= 12 && head[at[FRAME_ENTRY]] >= OWNED_BY_C) {
			if (calls->count)
				call[-1].is_entry = true;
			continue;
		}
		memcpy(&call->code, head + at[FRAME_CODE], sizeof(call->code));
		memcpy(&call->instruction, head + at[FRAME_INSTRUCTION], sizeof(call->instruction));
		call->code &= ~(uint64_t)TAG_BITS;
		call->is_entry = layout->minor < 11 || (layout->minor == 11 && head[at[FRAME_ENTRY]]);
		calls->count++;
	}
	return calls->count;
}

static bool describe_calls(const struct python_layout *layout, pid_t tid, const struct calls *calls,
                           struct frame *described)
{
	for (size_t i = 0; i < calls->count; i++)
		if (!python_code_describe(layout, tid, calls->at[i].code, calls->at[i].instruction,
		                          &described[i]))
			return false;
	return true;
}

static bool is_in_interpreter(const struct python *python, const struct frame *frame)
{
	return frame->address >= python->start && frame->address < python->end;
}

static void append(struct frames *frames, const struct frame *frame)
{
	if (frames->count < FRAMES_MAX)
		frames->at[frames->count++] = *frame;
}

/* Each machine frame of the interpreter's loop runs the calls up to the next entry. The calls that are left
 * go to the interpreter's outermost frame, or outside all if the machine's stack was cut short. */
static void merge(const struct python *python, const struct calls *calls, const struct frame *described,
                  struct frames *frames)
{
	static struct frames merged;
	size_t next = 0, outermost = frames->count;

	for (size_t i = 0; frames->is_whole && i < frames->count; i++)
		if (is_in_interpreter(python, &frames->at[i]) &&
		    strcmp(frames->at[i].function, "_start") != 0)
			outermost = i;
	merged.count = 0;
	for (size_t i = 0; i <= frames->count; i++) {
		bool is_loop = false;

		if (i < frames->count && !is_in_interpreter(python, &frames->at[i]))
			append(&merged, &frames->at[i]);
		else if (i < frames->count)
			is_loop = !strcmp(frames->at[i].function, "_PyEval_EvalFrameDefault");
		for (; next < calls->count && (is_loop || i == outermost); next++) {
			append(&merged, &described[next]);
			is_loop = !calls->at[next].is_entry && is_loop;
		}
	}
	memcpy(frames->at, merged.at, merged.count * sizeof(*merged.at));
	frames->count = merged.count;
}

static bool has_blocked_since(const struct snapshot *sample)
{
	char stat[1024];

	if (clock_now_ns() - sample->time_ns < LATE_NS ||
	    file_read(NULL, stat, sizeof(stat), "/proc/%d/task/%d/stat", sample->pid, sample->tid))
		return false;

	const char *name_end = strrchr(stat, ')');

	return name_end && strncmp(name_end, ") R", 3) != 0;
}

static uint64_t root_of(const struct calls *calls)
{
	return calls->count ? calls->at[calls->count - 1].code : 0;
}

/* Adds the callers that the outermost function has in another stack, if it has any there. */
static bool borrow_callers(struct calls *calls, const struct calls *donor)
{
	for (size_t i = donor->count; i-- > 1;) {
		if (donor->at[i - 1].code == root_of(calls) && root_of(donor) != root_of(calls)) {
			calls->at[calls->count - 1].is_entry = donor->at[i - 1].is_entry;
			while (i < donor->count && calls->count < CALLS_MAX)
				calls->at[calls->count++] = donor->at[i++];
			return true;
		}
	}
	return false;
}

/* A generator loses its link to its caller when it yields, which a quick one does while we read. To read
 * again instead would take its share away, so it gets the callers that it had when it was last seen whole. */
static void mend(struct python *python, const struct snapshot *snapshot, int64_t now_ns,
                 struct last_busy *last, struct calls *calls)
{
	struct calls again;

	if (calls->count == CALLS_MAX || borrow_callers(calls, &last->donor) ||
	    root_of(calls) == root_of(&last->calls))
		return;
	for (int i = 0; i < MENDING_ATTEMPTS; i++) {
		const uint64_t frame =
			python_threads_find_frame(&python->threads, &python->layout, snapshot, now_ns);

		if (read_calls(&python->layout, snapshot->tid, frame, &again) &&
		    borrow_callers(calls, &again)) {
			last->donor = again;
			return;
		}
	}
}

/* A function that waits must not get the time of one that ran before it. So a sample that we come to late,
 * when its thread has blocked, repeats the thread's last. */
static bool find_calls(struct python *python, const struct snapshot *snapshot, int64_t now_ns,
                       struct calls *calls)
{
	struct last_busy *last = &python->last_busy[snapshot->tid % BUSY_THREADS_KEPT];
	const uint64_t frame = python_threads_find_frame(&python->threads, &python->layout, snapshot, now_ns);

	if (!read_calls(&python->layout, snapshot->tid, frame, calls))
		return false;
	if (!snapshot->is_sample)
		return true;
	if (has_blocked_since(snapshot)) {
		*calls = last->calls;
		return last->tid == snapshot->tid;
	}
	if (last->tid != snapshot->tid)
		last->donor.count = 0;
	mend(python, snapshot, now_ns, last, calls);
	last->tid = snapshot->tid;
	last->calls = *calls;
	return true;
}

void python_add_frames(struct python *python, const struct snapshot *snapshot, int64_t now_ns,
                       struct frames *frames)
{
	static struct frame described[CALLS_MAX];
	struct calls calls = { .count = 0 };

	for (int i = 0; i < ATTEMPTS; i++) {
		if (find_calls(python, snapshot, now_ns, &calls) &&
		    describe_calls(&python->layout, snapshot->tid, &calls, described)) {
			merge(python, &calls, described, frames);
			return;
		}
	}
	for (size_t i = 0; i < frames->count; i++)
		if (is_in_interpreter(python, &frames->at[i]))
			frames->at[i].is_own = false;
}
