/* cpu.throttled: the time for which control groups, version 1 or 2, held busy processes to a CPU quota. */
#pragma once

#include "probes/proc/file.h"
#include "probes/proc/poll_sums.h"

enum { THROTTLE_GROUPS_MAX = 256, THROTTLE_PATH_SIZE = 512, THROTTLE_RENEW_MS = 250 };

struct throttle_group {
	char directory[THROTTLE_PATH_SIZE];
	char who[POLL_WHO_SIZE];
	struct file file;
	uint64_t n_throttles, throttled_ns;
	int64_t lease_ns;
};

struct throttle {
	bool is_version_1;
	char mount[THROTTLE_PATH_SIZE];      /* of the cpu controller; empty without one */
	char mount_root[THROTTLE_PATH_SIZE]; /* the group that shows there, as in a container; empty for all
	                                      */
	size_t n_groups;
	struct throttle_group group[THROTTLE_GROUPS_MAX];
};

/* Takes the path of /proc/self/mountinfo. */
void throttle_init(struct throttle *throttle, const char *mountinfo_path);
void throttle_close(struct throttle *throttle);

/* Takes the text of a busy process's /proc/PID/cgroup, and watches its group and those above for a while.
 * Renew it while the process stays busy: an idle one is not held back, whatever its neighbours suffer. */
void throttle_watch(struct throttle *throttle, const char *cgroups, const char *who);

void throttle_poll(struct throttle *throttle, struct poll_sums *sums);
