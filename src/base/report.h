/* A program's messages on standard error, and its exit status. */
#pragma once

#include "base/macros.h"

enum { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_USAGE = 2 };

/* Prints one line after the program's name. The whole line is escaped, so it may hold untrusted names. */
void report(const char *format, ...) PRINTF_LIKE(1, 2);

/* The same, returning EXIT_FAILED. */
int report_failure(const char *format, ...) PRINTF_LIKE(1, 2);

/* Flushes standard output. Returns status, or reports and returns EXIT_FAILED if output was lost. */
int report_flush_output(int status);
