#include "probes/cpu/binaries.h"

#include "base/clock.h"
#include "base/macros.h"
#include "base/random.h"
#include "probes/cpu/rooted.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

/* The CPU time that a file must have had. Reading one takes about a fiftieth of that. */
static int64_t worth_reading_ns(const struct region *region)
{
	const uint64_t ns_per_byte_of_code = 50;

	return (int64_t)CLAMP((region->end - region->start) * ns_per_byte_of_code, 60 * NS_PER_MS, NS_PER_S);
}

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

static struct binary *slot_for(struct binaries *binaries, uint64_t identity)
{
	struct binary *stalest = binaries->slots;

	for (struct binary *binary = binaries->slots; binary < binaries->slots + BINARIES_MAX; binary++) {
		if (binary->identity == identity)
			return binary;
		if (binary->last_use < stalest->last_use)
			stalest = binary;
	}
	symbols_free(stalest->symbols);
	*stalest = (struct binary){ .identity = identity };
	return stalest;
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

bool binaries_find(struct binaries *binaries, struct region *region, pid_t tid, uint64_t address,
                   int64_t cpu_ns, const char **function)
{
	int fd;

	*function = NULL;
	if (!region->was_opened && (fd = identify(binaries, region, tid)) >= 0)
		close(fd);
	if (!region->identity)
		return true;

	struct binary *binary = slot_for(binaries, region->identity);

	binary->last_use = ++binaries->n_uses;
	binary->cpu_ns += cpu_ns;
	if (!binary->was_read && binary->cpu_ns >= worth_reading_ns(region) &&
	    (fd = identify(binaries, region, tid)) >= 0) {
		binary->was_read = region->identity == binary->identity;
		if (binary->was_read)
			binary->symbols = symbols_new(fd, region->path, tid);
		else
			close(fd);
	}
	if (binary->symbols)
		*function = symbols_find(binary->symbols, address - region->start + region->offset);
	return binary->was_read;
}

void binaries_clear(struct binaries *binaries)
{
	for (size_t i = 0; i < BINARIES_MAX; i++)
		symbols_free(binaries->slots[i].symbols);
}
