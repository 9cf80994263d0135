/* How to get from a frame to its caller's, at one instruction. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The CFA, or canonical frame address, is the caller's stack pointer. */
enum unwind_base { BASE_UNKNOWN, BASE_SP, BASE_FP, BASE_LR, BASE_CFA };

/* A register plus an offset, or what is in memory there. */
struct unwind_value {
	enum unwind_base base;
	int32_t offset;
	bool is_in_memory;
};

/* All zeros mean that no rule is known. */
struct unwind_rule {
	struct unwind_value cfa, return_address, fp;
	bool is_outermost;
	bool is_signal; /* the caller was interrupted, and did not call */
};
