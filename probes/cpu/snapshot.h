/* What is known of a thread at one moment. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* For a blocked thread, give pid, tid, pc and sp, and leave the rest zero: its stack is read in place. */
struct snapshot {
	pid_t pid, tid;
	uint64_t pc, sp;
	bool is_sample;             /* the thread was running, and the rest is known */
	bool is_in_kernel;          /* in a call from pc */
	uint64_t fp, lr;            /* the frame pointer, and the link register where there is one */
	const unsigned char *stack; /* a copy of the memory from sp upwards */
	size_t stack_size;
	int64_t time_ns; /* when the sample was taken */
};
