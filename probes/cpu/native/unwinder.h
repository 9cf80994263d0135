/* Walks a thread's stack outwards: in a sample's copy, or in the memory of a blocked thread. */
#pragma once

#include "probes/cpu/native/unwind_rule.h"
#include "probes/cpu/snapshot.h"
#include "probes/cpu/spaces.h"

enum { UNWINDER_WINDOW_SIZE = 16384 };

struct unwinder {
	const struct snapshot *snapshot;
	const struct space *space;
	uint64_t pc, sp, fp, lr; /* fp and lr are 0 while unknown */
	bool has_called;         /* pc is a return address */
	bool is_denied;          /* we may not read the thread's memory */
	int scans_left;
	uint64_t window_start;
	size_t window_size;
	unsigned char window[UNWINDER_WINDOW_SIZE];
};

void unwinder_start(struct unwinder *unwinder, const struct snapshot *snapshot, const struct space *space);

/* Within the instruction that runs or calls. */
static inline uint64_t unwinder_address(const struct unwinder *unwinder)
{
	return unwinder->pc - unwinder->has_called;
}

/* Moves to the caller, by the frame pointer if no rule is known. Returns false if it cannot. */
bool unwinder_step(struct unwinder *unwinder, const struct unwind_rule *rule);
