/* A table of lines is read from another process's memory, which may be torn or hostile. */
#include "probes/cpu/python/lines.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	for (int minor = 9; minor <= 11; minor++) {
		python_line_find(minor, (struct text){ (const char *)data, size }, 1, size);
		python_line_find(minor, (struct text){ (const char *)data, size }, UINT32_MAX, UINT64_MAX);
	}
	return 0;
}
