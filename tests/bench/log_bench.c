/* earshot-log's speed beside grep -c over the same lines, and its memory at ten times the input.
 * Run it in the build directory. */
#include "base/macros.h"
#include "base/report.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { N_LINES = 1000000, N_ROUNDS = 3 };

#define TIME_RATIO_MAX 8.0
#define MEMORY_RATIO_MAX 1.2

static const struct format {
	const char *name, *before, *after; /* a number */
} formats[] = {
	{ "text", "2024-05-01 12:00:00,123 - shop.cart - INFO - added an item to cart ", " without error" },
	{ "logfmt", "time=2024-05-01T12:00:00.123Z level=info msg=\"added an item\" cart=", " error=none" },
	{ "JSON",
	  "{\"time\":\"2024-05-01T12:00:00.123Z\",\"level\":\"info\",\"msg\":\"added an item\",\"cart\":",
	  ",\"error\":null}" },
	{ "access", "10.0.0.1 - - [01/May/2024:12:00:00 +0000] \"GET /info/",
	  " HTTP/1.1\" 200 512 \"-\" \"curl/8.1\" 0.012" },
};

struct cost {
	double seconds;
	long memory_kib;
};

static int write_log(const struct format *format, int n_lines)
{
	const int fd = memfd_create("log", 0);
	FILE *file = fd < 0 ? NULL : fdopen(dup(fd), "w");

	for (int i = 0; file && i < n_lines; i++)
		fprintf(file, "%s%d%s\n", format->before, i, format->after);
	if (!file || fclose(file))
		exit(report_failure("cannot write a log to memory"));
	return fd;
}

/* Processor time, which other work on the machine changes least. grep stops early for /dev/null. */
static struct cost run(const char *const argv[], int log)
{
	struct rusage usage;
	int status;

	lseek(log, 0, SEEK_SET);

	const pid_t child = fork();

	if (!child) {
		dup2(log, STDIN_FILENO);
		dup2(memfd_create("output", 0), STDOUT_FILENO);
		execvp(argv[0], (char *const *)argv);
		_exit(EXIT_FAILED);
	}
	if (child < 0 || wait4(child, &status, 0, &usage) < 0 || status)
		exit(report_failure("%s failed", argv[0]));
	return (struct cost){ (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
		                      (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6,
		              usage.ru_maxrss };
}

static bool meets_targets(const struct format *format)
{
	static const char *const probe[] = { "./earshot-log", "--server", "-", NULL };
	static const char *const grep[] = { "env", "LC_ALL=C", "grep", "-ciE", "error|warn|info", NULL };
	const int small = write_log(format, N_LINES / 10);
	const int large = write_log(format, N_LINES);
	long small_kib = 0;
	struct cost ours = { 1e9, 0 };
	double grep_s = 1e9;

	for (int i = 0; i < N_ROUNDS; i++) {
		const struct cost cost = run(probe, large);
		const double seconds = run(grep, large).seconds;

		small_kib += run(probe, small).memory_kib / N_ROUNDS;
		ours.memory_kib += cost.memory_kib / N_ROUNDS;
		ours.seconds = MIN(ours.seconds, cost.seconds);
		grep_s = MIN(grep_s, seconds);
	}
	close(small);
	close(large);

	const double time_ratio = ours.seconds / grep_s;
	const double memory_ratio = (double)ours.memory_kib / (double)small_kib;
	const bool is_met = time_ratio <= TIME_RATIO_MAX && memory_ratio <= MEMORY_RATIO_MAX;

	printf("%-7s %5.2f million lines/s  %5.2fx grep -c  %5ld KiB, %4.2fx that of a tenth%s\n",
	       format->name, N_LINES / ours.seconds / 1e6, time_ratio, ours.memory_kib, memory_ratio,
	       is_met ? "" : "  over a target");
	return is_met;
}

int main(void)
{
	bool is_met = true;

	printf("targets: %gx grep's time, %gx the memory\n", TIME_RATIO_MAX, MEMORY_RATIO_MAX);
	for (size_t i = 0; i < COUNT_OF(formats); i++)
		is_met &= meets_targets(&formats[i]);
	return is_met ? EXIT_DONE : EXIT_FAILED;
}
