/* The system call that a thread is blocked in, and what that call waits for. */
#pragma once

#include "wire/stack.h"

#include <sys/types.h>

enum { PEER_SIZE = 160 };

struct call {
	pid_t pid, tid;
	long number; /* -1 outside a call, as in a page fault */
	uint64_t arguments[6], sp, pc;
};

struct cause {
	enum thread_state state;
	char peer[PEER_SIZE];
	bool is_poll;      /* of several descriptors: other threads can change what it waits for */
	bool may_be_child; /* idle, unless the process has a child at work */
	pid_t child;       /* or 0 for any */
};

/* Reads the text of /proc/PID/task/TID/syscall. Returns false if the thread is not blocked. */
bool call_parse(struct call *call, const char *text);

/* Copies the caller's memory. Returns whether all of it was there. */
bool call_read_memory(const struct call *call, uint64_t address, void *out, size_t size);

/* Whether the thread is in state D, as one that waits for a disk is, and one that waits for a terminal is
 * not. */
bool call_is_uninterruptible(const struct call *call);
