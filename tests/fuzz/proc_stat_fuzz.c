/* A process chooses its own name, and so part of /proc/PID/stat. */
#include "probes/proc/stat.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size);
	struct task_stat stat;

	if (text && !stat_parse(&stat, text))
		assert(stat.state && strstr(text, stat.name));
	free(text);
	return 0;
}
