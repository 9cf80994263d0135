#include "base/progress.h"

#include "base/clock.h"
#include "base/macros.h"

#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#define FIRST_NS (NS_PER_S / 2)
#define INTERVAL_NS (NS_PER_S / 5)

static int64_t next_ns;
static bool is_shown;

void progress_show(const char *stage, double share)
{
	const int64_t now_ns = clock_read_ns(CLOCK_MONOTONIC_COARSE);

	if (!next_ns)
		next_ns = isatty(STDERR_FILENO) ? now_ns + FIRST_NS : INT64_MAX;
	if (now_ns < next_ns)
		return;
	next_ns = now_ns + INTERVAL_NS;
	is_shown = true;
	fprintf(stderr, "\r%-12s%3d%%", stage, share > 0 ? (int)(100 * MIN(share, 1)) : 0);
}

void progress_clear(void)
{
	if (!is_shown)
		return;
	fprintf(stderr, "\r%16s\r", "");
	is_shown = false;
}
