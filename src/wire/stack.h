/* Where one thread's time went: a call stack, and whether the thread was running in it or waiting. */
#pragma once

#include "base/text.h"

#include <stdint.h>

/* A deeper stack loses frames from its middle. Each text is at most WIRE_TEXT_MAX bytes. */
enum { STACK_FRAMES_MAX = 128 };

/* The numbers travel in datagrams and recordings. */
enum thread_state {
	THREAD_BUSY,
	THREAD_READY, /* it could run, but had no processor */
	THREAD_WAITS_FOR_NETWORK,
	THREAD_WAITS_FOR_LOCK,
	THREAD_WAITS_FOR_DISK,
	THREAD_WAITS_FOR_CHILD,
	THREAD_SLEEPS,
	THREAD_IDLE, /* it waits for work, as an idle server or a parked worker does */
	N_THREAD_STATES,
};

struct stack_frame {
	struct text function; /* or, for code with no name, its file's name */
	struct text file;     /* of the source if that is known, else of the binary; may be empty */
	uint32_t line;        /* or 0 */
	bool is_own;          /* the program's own code, and not libc's, a runtime's or a dependency's */
};

struct stack_sample {
	struct text source;
	struct text program; /* the name of its process */
	uint32_t pid, tid;
	int64_t start_ns;   /* on the clock of the events that it travels with */
	uint32_t span_ns;   /* it lies somewhere within this */
	uint64_t weight_ns; /* how much of the thread's time it stands for */
	enum thread_state state;
	struct text peer;                 /* the address, file or child that it waits for, or empty */
	size_t n_frames;                  /* 0 if the stack is not known */
	const struct stack_frame *frames; /* the outermost first */
};

/* "busy", "ready", "network", "lock", "disk", "child", "sleep" or "idle". */
static inline const char *thread_state_name(enum thread_state state)
{
	static const char *const names[N_THREAD_STATES] = { "busy", "ready", "network", "lock",
		                                            "disk", "child", "sleep",   "idle" };

	return names[state];
}

/* The function that a person would blame: the innermost of the program's own, else the innermost, else NULL.
 */
static inline const struct stack_frame *stack_own_frame(const struct stack_frame *frames, size_t n_frames)
{
	for (size_t i = n_frames; i--;)
		if (frames[i].is_own)
			return &frames[i];
	return n_frames ? &frames[n_frames - 1] : NULL;
}
