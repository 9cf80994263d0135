/* Why something failed, in words, on its way to whoever can tell the user. */
#pragma once

#include "base/macros.h"

struct problem {
	char text[1024];
};

/* Returns error, so that a failure is one statement: return problem_set(problem, -EINVAL, ...). */
int problem_set(struct problem *problem, int error, const char *format, ...) PRINTF_LIKE(3, 4);

/* Puts context, such as "night.ini:12: ", before the text. Returns error. */
int problem_prefix(struct problem *problem, int error, const char *format, ...) PRINTF_LIKE(3, 4);
