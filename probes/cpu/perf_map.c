#include "probes/cpu/perf_map.h"

#include "base/macros.h"

#include <ctype.h>
#include <search.h>
#include <stdlib.h>

struct range {
	uint64_t first, last;
};

struct perf_map_entry {
	struct range range; /* first, for compare_ranges() */
	TAILQ_ENTRY(perf_map_entry) by_age;
	struct perf_map *map;
	char name[];
};

void perf_map_pool_init(struct perf_map_pool *pool, size_t limit)
{
	*pool = (struct perf_map_pool){ .limit = limit };
	TAILQ_INIT(&pool->entries);
}

/* Ranges that overlap are equal. Those in a tree never do. */
static int compare_ranges(const void *a, const void *b)
{
	const struct range *one = a, *other = b;

	return (one->first > other->last) - (one->last < other->first);
}

static struct perf_map_entry *find(const struct perf_map *map, struct range range)
{
	struct perf_map_entry **found = tfind(&range, &map->tree, compare_ranges);

	return found ? *found : NULL;
}

static void release(void *node)
{
	struct perf_map_entry *entry = node;

	TAILQ_REMOVE(&entry->map->pool->entries, entry, by_age);
	entry->map->pool->n_entries--;
	free(entry);
}

static void forget(struct perf_map_entry *entry)
{
	tdelete(entry, &entry->map->tree, compare_ranges);
	release(entry);
}

static void add(struct perf_map *map, struct range range, struct text name)
{
	struct perf_map_entry *entry;

	while ((entry = find(map, range)))
		forget(entry);
	if (map->pool->n_entries >= map->pool->limit)
		forget(TAILQ_FIRST(&map->pool->entries));
	entry = calloc(1, sizeof(*entry) + name.length + 1);
	if (!entry)
		return;
	entry->range = range;
	entry->map = map;
	memcpy(entry->name, name.bytes, name.length);
	TAILQ_INSERT_TAIL(&map->pool->entries, entry, by_age);
	map->pool->n_entries++;
	if (!tsearch(entry, &map->tree, compare_ranges))
		release(entry);
}

/* Takes a number, with or without "0x", and the blanks around it. */
static bool take_number(const char **at, uint64_t *number)
{
	const char *start = *at + strspn(*at, " \t");
	char *end;

	*number = strtoull(start, &end, 16);
	*at = end + strspn(end, " \t");
	return isxdigit((unsigned char)*start) && *number != UINT64_MAX && *at != end;
}

static void take_line(struct perf_map *map, const char *line)
{
	uint64_t start, size;

	line = text_without_bom(text_of(line)).bytes;
	if (!take_number(&line, &start) || !take_number(&line, &size) || !size || start + size < start)
		return;

	const struct text name = text_trim(text_of(line));

	if (name.length)
		add(map, (struct range){ start, start + size - 1 }, name);
}

void perf_map_feed(struct perf_map *map, struct text bytes)
{
	while (bytes.length) {
		const char *end = memchr(bytes.bytes, '\n', bytes.length);
		const size_t length = end ? (size_t)(end - bytes.bytes) : bytes.length;
		const size_t kept = MIN(length, sizeof(map->line) - 1 - map->line_length);

		memcpy(map->line + map->line_length, bytes.bytes, kept);
		map->line_length += kept;
		if (!end)
			return;
		map->line[map->line_length] = '\0';
		map->line_length = 0;
		take_line(map, map->line);
		bytes = (struct text){ end + 1, bytes.length - length - 1 };
	}
}

const char *perf_map_find(const struct perf_map *map, uint64_t address)
{
	const struct perf_map_entry *entry = find(map, (struct range){ address, address });

	return entry ? entry->name : NULL;
}

void perf_map_clear(struct perf_map *map)
{
	tdestroy(map->tree, release);
	map->tree = NULL;
	map->line_length = 0;
}
