/* A watched program's file may hold anything where Go's table should be. */
#include "probes/cpu/native/gopclntab.h"
#include "probes/cpu/native/ownership.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct text bytes = { (const char *)data, size };
	struct crates crates = { 0 };
	struct gopclntab table;
	struct go_function function;

	ownership_find_crates(&crates, bytes);
	if (gopclntab_init(&table, bytes, 0))
		return 0;
	for (uint64_t offset = 0; offset < 0x400; offset += 13) {
		if (gopclntab_find(&table, table.text_start + offset, &function)) {
			assert(strlen(function.name) < size && strlen(function.file) < size);
			assert(function.frame_size >= -1);
			ownership_of_go_function(function.name, function.file);
		}
	}
	return 0;
}
