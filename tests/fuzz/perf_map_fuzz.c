/* A watched process writes its own perf map, and chooses the names of its symbols and files. */
#include "probes/cpu/name.h"
#include "probes/cpu/perf_map.h"

#include <assert.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_names(const char *label)
{
	void (*const namers[])(const char *, char[NAME_SIZE]) = { name_of_jit_code, name_of_symbol,
		                                                  name_of_file };
	char name[NAME_SIZE], escaped[TEXT_ESCAPED_SIZE(NAME_SIZE)];

	for (size_t i = 0; i < sizeof(namers) / sizeof(*namers); i++) {
		namers[i](label, name);
		assert(!strpbrk(name, " *?[]@=,;"));
		assert(!strcmp(name, text_escape(text_of(name), escaped, sizeof(escaped))));
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct perf_map_pool pool;
	struct perf_map map = { .pool = &pool };

	perf_map_pool_init(&pool, 4);
	perf_map_feed(&map, (struct text){ (const char *)data, size / 2 });
	perf_map_feed(&map, (struct text){ (const char *)data + size / 2, size - size / 2 });
	assert(pool.n_entries <= pool.limit);
	for (uint64_t address = 0; address < 0x40; address += 0x10) {
		const char *label = perf_map_find(&map, address);

		if (label)
			check_names(label);
	}
	perf_map_clear(&map);
	assert(!pool.n_entries);
	return 0;
}
