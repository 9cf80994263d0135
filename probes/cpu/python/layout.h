/* Where one version of CPython keeps the fields that lead to a thread's frames. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

enum python_field {
	RUNTIME_INTERPRETERS,
	INTERPRETER_NEXT,
	INTERPRETER_THREADS,
	THREAD_NEXT,
	THREAD_ID, /* the kernel's number; before 3.11, a pthread_t */
	THREAD_FRAME,
	CFRAME_FRAME, /* in 3.11 and 3.12, THREAD_FRAME leads here first */
	FRAME_BACK,
	FRAME_CODE,
	FRAME_INSTRUCTION, /* a pointer; before 3.11, an index */
	FRAME_ENTRY,       /* tells where C called the interpreter */
	CODE_FILE,
	CODE_NAME,
	CODE_LINES,
	CODE_FIRST_LINE,
	CODE_INSTRUCTIONS,
	BYTES_SIZE,
	BYTES_DATA,
	STRING_LENGTH,
	STRING_STATE,
	STRING_ASCII, /* where an ASCII string's characters start */
	N_PYTHON_FIELDS,
};

/* The fields of a frame, code or string object lie within this many bytes. */
enum { PYTHON_HEAD_MAX = 256 };

struct python_layout {
	int minor;
	uint16_t at[N_PYTHON_FIELDS];
};

/* Runtime is the address of _PyRuntime. Returns false for a version or build that we do not know. */
bool python_layout_find(struct python_layout *layout, int minor, pid_t tid, uint64_t runtime);
