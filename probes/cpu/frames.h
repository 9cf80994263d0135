/* A stack while it is being read: the machine's frames, which a runtime may replace with its own. */
#pragma once

#include "probes/cpu/name.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { FRAMES_MAX = 512, FRAME_FILE_SIZE = 128 };

#define KERNEL_FUNCTION "kernel"

struct frame {
	uint64_t address;    /* within the instruction that runs or calls; 0 in an interpreter's frame */
	uint64_t sp, end_sp; /* the stack memory that it occupies; end_sp is 0 if that is not known */
	char function[NAME_SIZE];
	char file[FRAME_FILE_SIZE]; /* of the source if that is known, else the binary's name */
	uint32_t line;              /* or 0 */
	bool is_own;
	bool is_named; /* else function is the binary's name, or empty */
	bool is_jit;   /* no file backs its code */
};

struct frames {
	struct frame at[FRAMES_MAX]; /* the innermost first */
	size_t count;
	bool is_whole; /* it reaches the thread's first function */
};
