#include "probes/cpu/jit.h"

#include "base/clock.h"
#include "probes/cpu/rooted.h"
#include "probes/proc/stat.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define ABSENT_PAUSE_NS (500 * NS_PER_MS)

/* A long file is caught up with over several looks. */
enum { CHUNK_SIZE = 64 * 1024, CHUNKS_PER_LOOK = 8 };

static bool learn_process(struct jit *jit, pid_t tid)
{
	char status[16384];
	struct task_stat stat;

	if (file_read(NULL, status, sizeof(status), "/proc/%d/status", tid) ||
	    stat_read(&stat, NULL, (pid_t)file_value(status, "Tgid:")))
		return false;

	const char *users = strstr(status, "\nUid:"), *numbers = strstr(status, "\nNStgid:");
	const char *line_end = numbers ? strchrnul(numbers + 1, '\n') : NULL;
	const char *last = numbers ? memrchr(numbers, '\t', (size_t)(line_end - numbers)) : NULL;
	const int64_t age_ns = clock_read_ns(CLOCK_BOOTTIME) - (int64_t)(stat.birth_ticks * stat_tick_ns());
	uint64_t real_and_effective[2];

	file_numbers(users ? users + strlen("\nUid:") : "", real_and_effective, 2);
	jit->user = (uid_t)real_and_effective[1];
	jit->inner_pid = last ? (pid_t)strtol(last, NULL, 10) : stat.pid;
	jit->birth_s = (clock_read_ns(CLOCK_REALTIME) - age_ns) / NS_PER_S;
	return true;
}

static void read_on(struct jit *jit, int fd)
{
	char chunk[CHUNK_SIZE];
	ssize_t length = pread(fd, chunk, jit->tail_length, jit->offset - (off_t)jit->tail_length);

	/* Java writes the whole file each time, so its size alone does not tell. */
	if (length != (ssize_t)jit->tail_length || memcmp(chunk, jit->tail, jit->tail_length) != 0) {
		perf_map_clear(&jit->map);
		jit->offset = 0;
		jit->tail_length = 0;
	}
	for (int i = 0; i < CHUNKS_PER_LOOK && (length = pread(fd, chunk, sizeof(chunk), jit->offset)) > 0;
	     i++) {
		perf_map_feed(&jit->map, (struct text){ chunk, (size_t)length });
		jit->offset += length;
		jit->tail_length = MIN((size_t)length, sizeof(jit->tail));
		memcpy(jit->tail, chunk + length - jit->tail_length, jit->tail_length);
	}
}

/* Under "earshot run", Node unlinks its map and keeps it open. It opens the map before any of the program's
 * files.
 */
static int open_unlinked(struct jit *jit, pid_t tid, const char *path, struct stat *status)
{
	enum { DESCRIPTORS_MAX = 128 };
	char wanted[64], link[64], target[64];
	const int length = snprintf(wanted, sizeof(wanted), "%s (deleted)", path);

	for (int i = 0; i < DESCRIPTORS_MAX; i++) {
		const int descriptor = (jit->descriptor + i) % DESCRIPTORS_MAX;

		snprintf(link, sizeof(link), "/proc/%d/fd/%d", tid, descriptor);
		if (readlink(link, target, sizeof(target)) == length &&
		    !memcmp(target, wanted, (size_t)length)) {
			jit->descriptor = descriptor;
			return rooted_open(0, link, status);
		}
	}
	return -1;
}

static bool look(struct jit *jit, pid_t tid)
{
	struct stat status;
	char path[32];

	if (!jit->inner_pid && !learn_process(jit, tid))
		return false;
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", jit->inner_pid);

	int fd = rooted_open(tid, path, &status);

	if (fd < 0 && jit->may_be_unlinked)
		fd = open_unlinked(jit, tid, path, &status);
	if (fd < 0)
		return false;

	/* Anyone may write to /tmp, and an earlier process with this number may have left its map there. */
	const bool is_its_own =
		(status.st_uid == jit->user || !status.st_uid) && status.st_mtime + 1 >= jit->birth_s;

	if (is_its_own)
		read_on(jit, fd);
	close(fd);
	return is_its_own;
}

const char *jit_find(struct jit *jit, pid_t tid, uint64_t address, int64_t now_ns)
{
	if (now_ns >= jit->next_look_ns)
		jit->next_look_ns = now_ns + (look(jit, tid)         ? 1
		                              : jit->may_be_unlinked ? ABSENT_PAUSE_NS / 5
		                                                     : ABSENT_PAUSE_NS);
	return perf_map_find(&jit->map, address);
}
