#include "probes/cpu/python/layout.h"

#include "base/macros.h"
#include "probes/cpu/runtime/memory.h"

#include <string.h>

enum { FIRST_TO_PUBLISH = 13 };

/* Printed by tests/e2e/programs/python_layout.c, for 64 bits. From 3.13, a row says where in _PyRuntime the
 * process publishes each offset. */
static const struct python_layout layouts[] = {
	{ 9,
	  { [RUNTIME_INTERPRETERS] = 32,
	    [INTERPRETER_NEXT] = 0,
	    [THREAD_NEXT] = 8,
	    [INTERPRETER_THREADS] = 8,
	    [THREAD_ID] = 176,
	    [THREAD_FRAME] = 24,
	    [FRAME_BACK] = 24,
	    [FRAME_CODE] = 32,
	    [FRAME_INSTRUCTION] = 104,
	    [CODE_NAME] = 112,
	    [CODE_LINES] = 120,
	    [CODE_FILE] = 104,
	    [CODE_FIRST_LINE] = 40,
	    [BYTES_SIZE] = 16,
	    [BYTES_DATA] = 32,
	    [STRING_LENGTH] = 16,
	    [STRING_STATE] = 32,
	    [STRING_ASCII] = 48 } },
	{ 10,
	  { [RUNTIME_INTERPRETERS] = 32,
	    [INTERPRETER_NEXT] = 0,
	    [THREAD_NEXT] = 8,
	    [INTERPRETER_THREADS] = 8,
	    [THREAD_ID] = 176,
	    [THREAD_FRAME] = 24,
	    [FRAME_BACK] = 24,
	    [FRAME_CODE] = 32,
	    [FRAME_INSTRUCTION] = 96,
	    [CODE_NAME] = 112,
	    [CODE_LINES] = 120,
	    [CODE_FILE] = 104,
	    [CODE_FIRST_LINE] = 40,
	    [BYTES_SIZE] = 16,
	    [BYTES_DATA] = 32,
	    [STRING_LENGTH] = 16,
	    [STRING_STATE] = 32,
	    [STRING_ASCII] = 48 } },
	{ 11, { [RUNTIME_INTERPRETERS] = 40, [INTERPRETER_NEXT] = 0, [THREAD_NEXT] = 8,
	        [INTERPRETER_THREADS] = 16,  [THREAD_ID] = 160,      [THREAD_FRAME] = 56,
	        [CFRAME_FRAME] = 8,          [FRAME_BACK] = 48,      [FRAME_CODE] = 32,
	        [FRAME_INSTRUCTION] = 56,    [FRAME_ENTRY] = 68,     [CODE_NAME] = 128,
	        [CODE_INSTRUCTIONS] = 184,   [CODE_LINES] = 136,     [CODE_FILE] = 112,
	        [CODE_FIRST_LINE] = 72,      [BYTES_SIZE] = 16,      [BYTES_DATA] = 32,
	        [STRING_LENGTH] = 16,        [STRING_STATE] = 32,    [STRING_ASCII] = 48 } },
	{ 12, { [RUNTIME_INTERPRETERS] = 40, [INTERPRETER_NEXT] = 0, [THREAD_NEXT] = 8,
	        [INTERPRETER_THREADS] = 72,  [THREAD_ID] = 144,      [THREAD_FRAME] = 56,
	        [CFRAME_FRAME] = 0,          [FRAME_BACK] = 8,       [FRAME_CODE] = 0,
	        [FRAME_INSTRUCTION] = 56,    [FRAME_ENTRY] = 70,     [CODE_NAME] = 128,
	        [CODE_INSTRUCTIONS] = 192,   [CODE_LINES] = 136,     [CODE_FILE] = 112,
	        [CODE_FIRST_LINE] = 68,      [BYTES_SIZE] = 16,      [BYTES_DATA] = 32,
	        [STRING_LENGTH] = 16,        [STRING_STATE] = 32,    [STRING_ASCII] = 40 } },
	{ 13, { [RUNTIME_INTERPRETERS] = 40, [INTERPRETER_NEXT] = 64, [INTERPRETER_THREADS] = 72,
	        [THREAD_NEXT] = 168,         [THREAD_ID] = 200,       [THREAD_FRAME] = 184,
	        [FRAME_BACK] = 232,          [FRAME_CODE] = 240,      [FRAME_INSTRUCTION] = 248,
	        [FRAME_ENTRY] = 264,         [CODE_FILE] = 280,       [CODE_NAME] = 296,
	        [CODE_LINES] = 304,          [CODE_FIRST_LINE] = 312, [CODE_INSTRUCTIONS] = 344,
	        [BYTES_SIZE] = 520,          [BYTES_DATA] = 528,      [STRING_LENGTH] = 552,
	        [STRING_STATE] = 544,        [STRING_ASCII] = 560 } },
	{ 14, { [RUNTIME_INTERPRETERS] = 40, [INTERPRETER_NEXT] = 64, [INTERPRETER_THREADS] = 72,
	        [THREAD_NEXT] = 192,         [THREAD_ID] = 224,       [THREAD_FRAME] = 208,
	        [FRAME_BACK] = 256,          [FRAME_CODE] = 264,      [FRAME_INSTRUCTION] = 272,
	        [FRAME_ENTRY] = 288,         [CODE_FILE] = 320,       [CODE_NAME] = 336,
	        [CODE_LINES] = 344,          [CODE_FIRST_LINE] = 352, [CODE_INSTRUCTIONS] = 384,
	        [BYTES_SIZE] = 600,          [BYTES_DATA] = 608,      [STRING_LENGTH] = 632,
	        [STRING_STATE] = 624,        [STRING_ASCII] = 640 } },
};

static bool read_published(struct python_layout *layout, pid_t tid, uint64_t runtime)
{
	uint64_t table[128];

	if (!memory_read(tid, runtime, table, sizeof(table)) || memcmp(table, "xdebugpy", 8) != 0)
		return false;
	/* From 3.14, a free-threaded build has other strings, and instructions for each thread. */
	if (table[2] && layout->minor > FIRST_TO_PUBLISH)
		return false;
	for (int i = 0; i < N_PYTHON_FIELDS; i++) {
		const uint64_t offset = layout->at[i] ? table[layout->at[i] / sizeof(*table)] : 0;

		if (offset > (i >= FRAME_BACK ? PYTHON_HEAD_MAX - sizeof(uint64_t) : UINT16_MAX))
			return false;
		layout->at[i] = (uint16_t)offset;
	}
	return true;
}

bool python_layout_find(struct python_layout *layout, int minor, pid_t tid, uint64_t runtime)
{
	for (size_t i = 0; i < COUNT_OF(layouts); i++) {
		if (layouts[i].minor == minor) {
			*layout = layouts[i];
			return minor < FIRST_TO_PUBLISH || read_published(layout, tid, runtime);
		}
	}
	return false;
}
