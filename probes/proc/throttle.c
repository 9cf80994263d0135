#include "probes/proc/throttle.h"

#include "base/clock.h"

#include <stdlib.h>

/* Longer than the longest quota period, through which a process may get no CPU at all. */
#define LEASE_NS (1500 * NS_PER_MS)

/* Whether a list such as "cpu,cpuacct" holds "cpu". */
static bool lists_cpu(const char *list)
{
	for (const char *at = list; (at = strstr(at, "cpu")); at++)
		if ((at == list || at[-1] == ',') && (!at[3] || at[3] == ','))
			return true;
	return false;
}

/* Where both versions are mounted, the controller belongs to version 1 if that has it. */
static void consider_mount(struct throttle *throttle, const char *line)
{
	char root[THROTTLE_PATH_SIZE], mount[THROTTLE_PATH_SIZE], type[16], options[256];
	const char *tail = strstr(line, " - ");

	if (!tail || sscanf(line, "%*s %*s %*s %511s %511s", root, mount) != 2 ||
	    sscanf(tail, " - %15s %*s %255s", type, options) != 2 || throttle->is_version_1)
		return;
	throttle->is_version_1 = !strcmp(type, "cgroup") && lists_cpu(options);
	if (throttle->is_version_1 || (!strcmp(type, "cgroup2") && !*throttle->mount)) {
		snprintf(throttle->mount, sizeof(throttle->mount), "%s", mount);
		snprintf(throttle->mount_root, sizeof(throttle->mount_root), "%s", root[1] ? root : "");
	}
}

void throttle_init(struct throttle *throttle, const char *mountinfo_path)
{
	FILE *mounts = fopen(mountinfo_path, "re");
	char *line = NULL;
	size_t size = 0;

	memset(throttle, 0, offsetof(struct throttle, group));
	if (!mounts)
		return;
	while (getline(&line, &size, mounts) > 0)
		consider_mount(throttle, line);
	free(line);
	fclose(mounts);
}

void throttle_close(struct throttle *throttle)
{
	while (throttle->n_groups)
		file_close(&throttle->group[--throttle->n_groups].file);
}

/* Returns false unless the group is there and has had a quota. */
static bool read_group(struct throttle_group *group)
{
	char text[1024];

	if (file_read(&group->file, text, sizeof(text), "%s/cpu.stat", group->directory))
		return false;
	group->n_throttles = file_value(text, "nr_throttled ");
	group->throttled_ns =
		file_value(text, "throttled_time ") + 1000 * file_value(text, "throttled_usec ");
	return file_value(text, "nr_periods ");
}

static void watch_directory(struct throttle *throttle, const char *directory, const char *who)
{
	struct throttle_group *group = throttle->group, *end = group + throttle->n_groups;

	while (group < end && strcmp(group->directory, directory) != 0)
		group++;
	if (group == end) {
		if (throttle->n_groups == THROTTLE_GROUPS_MAX)
			return;
		*group = (struct throttle_group){ 0 };
		snprintf(group->directory, sizeof(group->directory), "%s", directory);
		if (!read_group(group)) {
			file_close(&group->file);
			return;
		}
		throttle->n_groups++;
	}
	snprintf(group->who, sizeof(group->who), "%s in %s", who, strrchr(directory, '/') + 1);
	group->lease_ns = LEASE_NS;
}

static void watch_path(struct throttle *throttle, const char *path, const char *who)
{
	const size_t hidden = strlen(throttle->mount_root);
	char directory[THROTTLE_PATH_SIZE];

	if (strncmp(path, throttle->mount_root, hidden) != 0 || (path[hidden] && path[hidden] != '/') ||
	    snprintf(directory, sizeof(directory), "%s%s", throttle->mount, path[1] ? path + hidden : "") >=
	            (int)sizeof(directory))
		return;
	for (char *slash; (slash = strrchr(directory, '/')) && strlen(directory) >= strlen(throttle->mount);
	     *slash = '\0')
		watch_directory(throttle, directory, who);
}

void throttle_watch(struct throttle *throttle, const char *cgroups, const char *who)
{
	char controllers[128], path[THROTTLE_PATH_SIZE];

	for (const char *line = cgroups; *throttle->mount && *line; line += *line == '\n') {
		if (throttle->is_version_1
		            ? sscanf(line, "%*[0-9]:%127[^:]:%511[^\n]", controllers, path) == 2 &&
		                      lists_cpu(controllers)
		            : sscanf(line, "0::%511[^\n]", path) == 1)
			watch_path(throttle, path, who);
		line += strcspn(line, "\n");
	}
}

void throttle_poll(struct throttle *throttle, struct poll_sums *sums)
{
	for (size_t i = throttle->n_groups; i--;) {
		struct throttle_group *group = &throttle->group[i];
		const uint64_t n_before = group->n_throttles, ns_before = group->throttled_ns;
		const bool is_there = read_group(group);
		const uint64_t ns = rise(ns_before, group->throttled_ns);
		const uint64_t n = MAX(rise(n_before, group->n_throttles), 1);

		poll_sums_add_durations(sums, CPU_THROTTLED, poll_sums_count_of(ns), (double)ns / (double)n,
		                        group->who);
		group->lease_ns -= sums->span_ns;
		if (!is_there || group->lease_ns < 0) {
			file_close(&group->file);
			*group = throttle->group[--throttle->n_groups];
		}
	}
}
