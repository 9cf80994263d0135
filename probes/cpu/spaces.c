#include "probes/cpu/spaces.h"

#include "probes/proc/file.h"

#include <search.h>
#include <stdlib.h>

enum { REGIONS_MAX = 4096, JIT_NAMES_MAX = 1 << 18 };

static int compare_spaces(const void *a, const void *b)
{
	return *(const pid_t *)a - *(const pid_t *)b;
}

static void free_space(void *node)
{
	struct space *space = node;

	for (size_t i = 0; i < space->n_regions; i++)
		free(space->regions[i].path);
	free(space->regions);
	perf_map_clear(&space->jit.map);
	runtime_clear(&space->runtime);
	free(space);
}

void spaces_init(struct spaces *spaces)
{
	spaces->tree = NULL;
	perf_map_pool_init(&spaces->jit_names, JIT_NAMES_MAX);
}

void spaces_clear(struct spaces *spaces)
{
	tdestroy(spaces->tree, free_space);
	spaces->tree = NULL;
}

static struct space *look_up(const struct spaces *spaces, pid_t pid)
{
	struct space **found = tfind(&pid, &spaces->tree, compare_spaces);

	return found ? *found : NULL;
}

static void forget(struct spaces *spaces, pid_t pid)
{
	struct space *space = look_up(spaces, pid);

	if (space) {
		tdelete(space, &spaces->tree, compare_spaces);
		free_space(space);
	}
}

static struct space *start_empty(struct spaces *spaces, pid_t pid)
{
	struct space *space = calloc(1, sizeof(*space));

	forget(spaces, pid);
	if (!space)
		return NULL;
	space->pid = pid;
	space->jit.map.pool = &spaces->jit_names;
	if (tsearch(space, &spaces->tree, compare_spaces))
		return space;
	free(space);
	return NULL;
}

/* Copies the path. Of memory without a file, other than the vDSO, only the bounds are kept. */
static void append(struct space *space, struct region region)
{
	if (!region.inode && strcmp(region.path, "[vdso]") != 0) {
		if (strcmp(region.path, "[vsyscall]") != 0) {
			space->jit_start =
				space->jit_end ? MIN(space->jit_start, region.start) : region.start;
			space->jit_end = MAX(space->jit_end, region.end);
		}
		return;
	}
	if (space->n_regions == REGIONS_MAX)
		return;

	struct region *regions = reallocarray(space->regions, space->n_regions + 1, sizeof(region));

	if (!regions)
		return;
	space->regions = regions;
	region.path = strdup(region.path);
	if (region.path)
		regions[space->n_regions++] = region;
}

/* The kernel does not tell of unmapping, so a region lasts until another takes its place. */
static void cover(struct space *space, uint64_t start, uint64_t end)
{
	size_t n_kept = 0;

	for (size_t i = 0; i < space->n_regions; i++) {
		struct region old = space->regions[i];

		if (start <= old.start && end > old.start) {
			old.offset += end - old.start;
			old.start = end;
		} else if (start < old.end && end >= old.end) {
			old.end = start;
		}
		if (old.start < old.end)
			space->regions[n_kept++] = old;
		else
			free(old.path);
	}
	space->n_regions = n_kept;
}

/* "START-END r-xp OFFSET MAJOR:MINOR INODE PATH" */
static void take_maps_line(struct space *space, char *line)
{
	struct region region = { .start = strtoull(line, &line, 16) };

	if (*line != '-')
		return;
	region.end = strtoull(line + 1, &line, 16);
	if (strlen(line) < strlen(" r-xp") || line[3] != 'x')
		return;
	region.offset = strtoull(line + strlen(" r-xp"), &line, 16);
	line += strspn(line, " ");
	region.inode = strtoull(line + strcspn(line, " "), &line, 10);
	region.path = line + strspn(line, " ");
	*strchrnul(region.path, '\n') = '\0';
	append(space, region);
}

struct space *spaces_get(struct spaces *spaces, pid_t pid, pid_t tid)
{
	struct space *space = look_up(spaces, pid);
	char path[32], *line = NULL;
	size_t size = 0;

	if (space)
		return space;
	/* The thread's, since the process's is empty once its first thread has ended. */
	snprintf(path, sizeof(path), "/proc/%d/maps", tid);

	FILE *maps = fopen(path, "re");

	if (!maps)
		return NULL;
	while (getline(&line, &size, maps) > 0 && (space || (space = start_empty(spaces, pid))))
		take_maps_line(space, line);
	free(line);
	fclose(maps);
	if (space && !file_read(NULL, space->program, sizeof(space->program), "/proc/%d/comm", pid))
		*strchrnul(space->program, '\n') = '\0';
	return space;
}

static void take_fork(struct spaces *spaces, pid_t pid, pid_t parent_pid)
{
	const struct space *parent = pid == parent_pid ? NULL : spaces_get(spaces, parent_pid, parent_pid);
	struct space *child = parent ? start_empty(spaces, pid) : NULL;

	if (!child)
		return;
	memcpy(child->program, parent->program, sizeof(child->program));
	child->jit_start = parent->jit_start;
	child->jit_end = parent->jit_end;
	for (size_t i = 0; i < parent->n_regions; i++)
		append(child, parent->regions[i]);
}

void spaces_update(struct spaces *spaces, const struct record *record)
{
	struct space *space = look_up(spaces, record->pid);

	if (record->kind == RECORD_MAP && space) {
		const struct region region = { .start = record->address,
			                       .end = record->address + record->length,
			                       .offset = record->offset,
			                       .inode = record->inode,
			                       .path = record->path };

		cover(space, region.start, region.end);
		append(space, region);
	} else if (record->kind == RECORD_FORK) {
		take_fork(spaces, record->pid, record->parent);
	} else if (record->kind == RECORD_EXEC) {
		if ((space = start_empty(spaces, record->pid)))
			snprintf(space->program, sizeof(space->program), "%s", record->path);
	} else if (record->kind == RECORD_EXIT) {
		forget(spaces, record->pid);
	} else if (record->kind == RECORD_LOSS) {
		spaces_clear(spaces);
	}
}

bool space_has_code(const struct space *space, uint64_t address)
{
	return (address >= space->jit_start && address < space->jit_end) || space_find(space, address);
}

struct region *space_find(const struct space *space, uint64_t address)
{
	for (size_t i = space->n_regions; i--;)
		if (address >= space->regions[i].start && address < space->regions[i].end)
			return &space->regions[i];
	return NULL;
}
