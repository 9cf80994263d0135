#include "base/report.h"

#include "base/progress.h"
#include "base/text.h"

#include <errno.h>
#include <stdarg.h>

/* A URL that was given in the wrong place is quoted, and may hold a password. */
static void hide_credentials(char *line)
{
	for (char *start = line; (start = strstr(start, "://"));) {
		start += strlen("://");

		const char *at = memrchr(start, '@', strcspn(start, " "));

		if (at && at > start) {
			*start = '*';
			memmove(start + 1, at, strlen(at) + 1);
		}
	}
}

PRINTF_LIKE(1, 0) static void print_line(const char *format, va_list arguments)
{
	char line[2048];
	char escaped[TEXT_ESCAPED_SIZE(sizeof(line))];

	progress_clear();
	vsnprintf(line, sizeof(line), format, arguments);
	hide_credentials(line);
	fprintf(stderr, "%s: %s\n", program_invocation_short_name,
	        text_escape(text_of(line), escaped, sizeof(escaped)));
}

void report(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print_line(format, arguments);
	va_end(arguments);
}

int report_failure(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print_line(format, arguments);
	va_end(arguments);
	return EXIT_FAILED;
}

int report_flush_output(int status)
{
	if (fflush(stdout) || ferror(stdout))
		return report_failure("cannot write to standard output: %s", strerror(errno));
	return status;
}
