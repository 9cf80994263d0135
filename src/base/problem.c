#include "base/problem.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

int problem_set(struct problem *problem, int error, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(problem->text, sizeof(problem->text), format, arguments);
	va_end(arguments);
	return error;
}

int problem_prefix(struct problem *problem, int error, const char *format, ...)
{
	const struct problem cause = *problem;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(problem->text, sizeof(problem->text), format, arguments);
	va_end(arguments);

	const size_t used = strlen(problem->text);

	snprintf(problem->text + used, sizeof(problem->text) - used, "%s", cause.text);
	return error;
}
