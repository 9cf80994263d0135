/* The text of a perf map, in which a JIT compiler names its code: "START SIZE NAME" lines, in hexadecimal. */
#pragma once

#include "base/text.h"

#include <stdint.h>
#include <sys/queue.h>

enum { PERF_MAP_LINE_MAX = 320 }; /* a longer line is cut */

/* Bounds the memory of any number of maps: past the limit, the oldest name is forgotten. */
struct perf_map_pool {
	TAILQ_HEAD(, perf_map_entry) entries;
	size_t n_entries, limit;
};

/* Starts zeroed, but for the pool. Must not move. */
struct perf_map {
	struct perf_map_pool *pool;
	void *tree;
	char line[PERF_MAP_LINE_MAX];
	size_t line_length;
};

void perf_map_pool_init(struct perf_map_pool *pool, size_t limit);

/* Takes the next bytes, however they are split. A line counts once it has ended, and replaces those that it
 * overlaps. Malformed lines are skipped. */
void perf_map_feed(struct perf_map *map, struct text bytes);

/* The name at that address, or NULL. Valid until any map of the pool changes. */
const char *perf_map_find(const struct perf_map *map, uint64_t address);

void perf_map_clear(struct perf_map *map);
