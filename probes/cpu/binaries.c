#include "probes/cpu/binaries.h"

#include "base/clock.h"
#include "base/macros.h"
#include "base/random.h"
#include "probes/cpu/rooted.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Reading may take this long at once, and beyond that a hundredth of the program's time. */
#define DEBT_MAX_NS (150 * NS_PER_MS)
enum { WEIGHT_PER_READING = 100 };

enum { IMAGES_SIZE_MAX = 256 << 20 };

/* Only the inode is compared: on overlayfs and btrfs, a region's device is not the one that stat() gives. */
static int open_if_mapped(const struct region *region, pid_t pid, const char *path, struct stat *status)
{
	const int fd = rooted_open(pid, path, status);

	if (fd < 0 || status->st_ino == region->inode)
		return fd;
	close(fd);
	return -1;
}

static int open_mapped(const struct binaries *binaries, const struct region *region, pid_t tid,
                       struct stat *status)
{
	char program[32], mapped[80];

	/* These two also reach a file that has been deleted or replaced. The second needs privilege. */
	snprintf(program, sizeof(program), "/proc/%d/exe", tid);
	snprintf(mapped, sizeof(mapped), "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, tid, region->start,
	         region->end);

	const struct {
		pid_t pid;
		const char *path;
	} ways[] = {
		{ tid, region->path }, { binaries->root, region->path }, { 0, region->path }, { 0, program },
		{ 0, mapped },
	};
	int fd = -1;

	for (size_t i = 0; i < COUNT_OF(ways) && fd < 0; i++)
		fd = open_if_mapped(region, ways[i].pid, ways[i].path, status);
	return fd;
}

/* Tells a rebuilt program from the one before it, which may have had the same inode. */
static uint64_t identity_of(const struct stat *status)
{
	const uint64_t facts[] = { status->st_dev, status->st_ino, (uint64_t)status->st_size,
		                   (uint64_t)clock_ns_of(status->st_mtim) };
	uint64_t identity = 0;

	for (size_t i = 0; i < COUNT_OF(facts); i++)
		identity = random_mix(identity ^ facts[i]);
	return identity | 1;
}

static struct binary *look_up(struct binaries *binaries, uint64_t identity)
{
	for (struct binary *binary = binaries->slots; binary < binaries->slots + BINARIES_MAX; binary++)
		if (binary->identity == identity)
			return binary;
	return NULL;
}

/* Forgets the stalest files until there is a free slot, and memory for that many bytes more. */
static struct binary *make_room(struct binaries *binaries, size_t size)
{
	for (;;) {
		struct binary *stalest = NULL, *vacant = look_up(binaries, 0);
		size_t total = size;

		for (struct binary *binary = binaries->slots; binary < binaries->slots + BINARIES_MAX;
		     binary++) {
			total += image_size(binary->image);
			if (binary->identity && (!stalest || binary->last_use < stalest->last_use))
				stalest = binary;
		}
		if (!stalest || (vacant && total <= IMAGES_SIZE_MAX))
			return vacant;
		image_free(stalest->image);
		*stalest = (struct binary){ 0 };
	}
}

/* Returns the open file, or -1. */
static int identify(const struct binaries *binaries, struct region *region, pid_t tid)
{
	struct stat status;
	const int fd = open_mapped(binaries, region, tid, &status);

	region->was_opened = true;
	region->identity = fd < 0 ? 0 : identity_of(&status);
	return fd;
}

static int64_t own_cpu_ns(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return clock_ns_of(time);
}

static struct binary *read_binary(struct binaries *binaries, struct region *region, pid_t tid)
{
	const int64_t start_ns = own_cpu_ns();
	const int fd = identify(binaries, region, tid);
	struct binary *binary = fd < 0 ? NULL : look_up(binaries, region->identity);

	if (binary) {
		close(fd);
	} else if (fd >= 0) {
		struct image *image = image_new(fd, region->path, tid);

		binary = make_room(binaries, image_size(image));
		*binary = (struct binary){ .identity = region->identity, .image = image };
	}
	binaries->debt_ns += own_cpu_ns() - start_ns;
	return binary;
}

void binaries_allow(struct binaries *binaries, int64_t weight_ns)
{
	binaries->debt_ns = MAX(binaries->debt_ns - weight_ns / WEIGHT_PER_READING, 0);
}

static struct site *make_site(const struct binary *binary, uint64_t offset)
{
	struct frame frames[INLINE_DEPTH_MAX];
	struct unwind_rule rule;
	const size_t n_frames = image_describe(binary->image, offset, &rule, frames);
	struct site *site = malloc(sizeof(*site) + n_frames * sizeof(*frames));

	if (site) {
		*site = (struct site){ binary->identity, offset, rule, n_frames };
		memcpy(site->frames, frames, n_frames * sizeof(*frames));
	}
	return site;
}

bool binaries_find(struct binaries *binaries, struct region *region, pid_t tid, uint64_t address,
                   const struct site **site)
{
	const uint64_t offset = address - region->start + region->offset;
	int fd;

	*site = NULL;
	if (!region->was_opened && (fd = identify(binaries, region, tid)) >= 0)
		close(fd);
	if (!region->identity)
		return true;

	struct site **cached = &binaries->sites[random_mix(region->identity ^ offset) % SITES_MAX];

	if (!*cached || (*cached)->identity != region->identity || (*cached)->offset != offset) {
		struct binary *binary = look_up(binaries, region->identity);

		if (!binary && binaries->debt_ns > DEBT_MAX_NS)
			return false;
		if (!binary && !(binary = read_binary(binaries, region, tid)))
			return true;
		binary->last_use = ++binaries->n_uses;
		free(*cached);
		*cached = binary->image ? make_site(binary, offset) : NULL;
	}
	*site = *cached;
	return true;
}

void binaries_clear(struct binaries *binaries)
{
	for (size_t i = 0; i < BINARIES_MAX; i++)
		image_free(binaries->slots[i].image);
	for (size_t i = 0; i < SITES_MAX; i++)
		free(binaries->sites[i]);
}
