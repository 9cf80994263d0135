#include "score/sorter.h"

#include "base/scratch.h"
#include "base/write_all.h"
#include "score/packed.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Reading more at once would only push it out of the processor's cache. */
enum { READ_SIZE_MAX = 256 * 1024 };

enum { HUGE_PAGE_SIZE = 2 << 20 };

enum { RADIX_BITS = 10, RADIX = 1 << RADIX_BITS };

/* A stretch of the file that is in order. Input that is in order makes only one. */
struct strand {
	off_t origin, start, end; /* start moves up as it is read */
	char *buffer;
	size_t at, filled;
	int64_t next_ns;
};

struct key {
	int64_t start_ns;
	uint32_t at, size;
};

struct sorter {
	char *block; /* packed events; when merging, the strands' buffers */
	size_t size, used, n_events;
	/* For sorting a block. Allocating them anew for each would fragment the heap, and raise the peak. */
	char *spare;
	struct key *keys;
	size_t keys_max;
	bool is_in_order;
	int64_t last_ns, last_written_ns;
	int fd; /* negative until the first block is full */
	off_t file_size;
	struct strand *strands; /* when merging, a heap with the earliest first, then the spent */
	size_t n_strands, n_spent, strands_max, buffer_size;
	bool first_is_taken;
};

static int fail(int error, struct problem *problem)
{
	return scratch_fail("sort the events", -error, problem);
}

/* Huge pages spare a large file thousands of faults. The first stretch does without, so a small file stays
 * small. */
static char *new_block(size_t size)
{
	void *block;

	if (size <= HUGE_PAGE_SIZE)
		return malloc(size);
	if (posix_memalign(&block, HUGE_PAGE_SIZE, size))
		return NULL;
	madvise((char *)block + HUGE_PAGE_SIZE, size - HUGE_PAGE_SIZE, MADV_HUGEPAGE);
	return block;
}

struct sorter *sorter_new(size_t size)
{
	assert(size >= SORTER_SIZE_MIN && size <= UINT32_MAX);

	struct sorter *sorter = malloc(sizeof(*sorter));

	if (!sorter)
		return NULL;
	*sorter = (struct sorter){
		.size = size, .is_in_order = true, .fd = -1, .strands_max = size / PACKED_SIZE_MAX
	};
	sorter->block = new_block(size);
	sorter->strands = calloc(sorter->strands_max, sizeof(*sorter->strands));
	if (sorter->block && sorter->strands)
		return sorter;
	sorter_free(sorter);
	return NULL;
}

void sorter_free(struct sorter *sorter)
{
	if (!sorter)
		return;
	if (sorter->fd >= 0)
		close(sorter->fd);
	free(sorter->strands);
	free(sorter->keys);
	free(sorter->spare);
	free(sorter->block);
	free(sorter);
}

/* A radix sort, which keeps ties in order and is several times as fast as qsort(). Returns keys or spare. */
static struct key *sort_keys(struct key *keys, struct key *spare, size_t n_keys)
{
	uint64_t varying_bits = 0;

	for (size_t i = 0; i < n_keys; i++)
		varying_bits |= (uint64_t)keys[i].start_ns ^ (uint64_t)keys[0].start_ns;
	for (int shift = 0; shift < 64 && varying_bits >> shift; shift += RADIX_BITS) {
		uint32_t place[RADIX + 1] = { 0 };
		struct key *sorted = spare;

		for (size_t i = 0; i < n_keys; i++)
			place[((uint64_t)keys[i].start_ns >> shift) % RADIX + 1]++;
		for (size_t digit = 0; digit < RADIX; digit++)
			place[digit + 1] += place[digit];
		for (size_t i = 0; i < n_keys; i++)
			sorted[place[((uint64_t)keys[i].start_ns >> shift) % RADIX]++] = keys[i];
		spare = keys;
		keys = sorted;
	}
	return keys;
}

static bool make_room_to_sort(struct sorter *sorter)
{
	if (!sorter->spare)
		sorter->spare = new_block(sorter->size);
	/* Two keys an event, and some over, since the next block may hold a few more. */
	if (!sorter->keys || sorter->keys_max < 2 * sorter->n_events) {
		free(sorter->keys);
		sorter->keys_max = 3 * sorter->n_events;
		sorter->keys = calloc(sorter->keys_max, sizeof(*sorter->keys));
	}
	return sorter->spare && sorter->keys;
}

static int sort_block(struct sorter *sorter, struct problem *problem)
{
	if (sorter->is_in_order)
		return 0;

	if (!make_room_to_sort(sorter))
		return fail(ENOMEM, problem);

	struct key *keys = sorter->keys;
	char *sorted = sorter->spare;

	for (size_t i = 0, at = 0; i < sorter->n_events; at += keys[i++].size) {
		struct events events;
		const size_t size = packed_read(sorter->block + at, &events);

		keys[i] = (struct key){ events.start_ns, (uint32_t)at, (uint32_t)size };
	}

	const struct key *order = sort_keys(keys, keys + sorter->n_events, sorter->n_events);

	for (size_t i = 0, at = 0; i < sorter->n_events; at += order[i++].size)
		memcpy(sorted + at, sorter->block + order[i].at, order[i].size);
	sorter->last_ns = order[sorter->n_events - 1].start_ns;
	sorter->spare = sorter->block;
	sorter->block = sorted;
	return 0;
}

static OUT_OF_LINE int write_block(struct sorter *sorter, struct problem *problem)
{
	int error = sort_block(sorter, problem);

	if (error)
		return error;
	if (sorter->fd < 0)
		sorter->fd = scratch_open();
	if (sorter->fd < 0)
		return fail(-sorter->fd, problem);
	if (!sorter->n_strands || packed_start_ns(sorter->block) < sorter->last_written_ns) {
		if (sorter->n_strands == sorter->strands_max)
			return problem_set(problem, -E2BIG,
			                   "too many events are out of order; sort them by time first");
		sorter->strands[sorter->n_strands++].origin = sorter->file_size;
	}

	error = write_all(sorter->fd, sorter->block, sorter->used);

	if (error)
		return fail(-error, problem);
	sorter->file_size += (off_t)sorter->used;
	sorter->strands[sorter->n_strands - 1].end = sorter->file_size;
	sorter->last_written_ns = sorter->last_ns;
	sorter->used = sorter->n_events = 0;
	sorter->is_in_order = true;
	return 0;
}

int sorter_add(struct sorter *sorter, const struct events *events, struct problem *problem)
{
	if (sorter->size - sorter->used < PACKED_SIZE_MAX) {
		const int error = write_block(sorter, problem);

		if (error)
			return error;
	}
	if (sorter->n_events++ && events->start_ns < sorter->last_ns)
		sorter->is_in_order = false;
	sorter->last_ns = events->start_ns;
	sorter->used += packed_write(sorter->block + sorter->used, events);
	return 0;
}

/* Brings the strand's next events into its buffer, if it has any. */
static int load(const struct sorter *sorter, struct strand *strand, struct problem *problem)
{
	const size_t kept = strand->filled - strand->at;

	if (kept < PACKED_SIZE_MAX && strand->start < strand->end) {
		const size_t wanted =
			(size_t)MIN((off_t)(sorter->buffer_size - kept), strand->end - strand->start);

		memmove(strand->buffer, strand->buffer + strand->at, kept);

		const ssize_t got = pread(sorter->fd, strand->buffer + kept, wanted, strand->start);

		if (got != (ssize_t)wanted)
			return fail(got < 0 ? errno : EIO, problem);
		strand->start += got;
		strand->at = 0;
		strand->filled = kept + wanted;
	}
	if (strand->at < strand->filled)
		strand->next_ns = packed_start_ns(strand->buffer + strand->at);
	return 0;
}

static bool comes_before(const struct strand *a, const struct strand *b)
{
	return a->next_ns != b->next_ns ? a->next_ns < b->next_ns : a->end < b->end;
}

static void sift_down(struct sorter *sorter, size_t parent)
{
	struct strand *heap = sorter->strands;

	for (size_t child = 2 * parent + 1; child < sorter->n_strands;
	     parent = child, child = 2 * child + 1) {
		if (child + 1 < sorter->n_strands && comes_before(&heap[child + 1], &heap[child]))
			child++;
		if (!comes_before(&heap[child], &heap[parent]))
			break;

		const struct strand later = heap[parent];

		heap[parent] = heap[child];
		heap[child] = later;
	}
}

int sorter_finish(struct sorter *sorter, struct problem *problem)
{
	const int error = sorter->fd < 0 ? sort_block(sorter, problem) : write_block(sorter, problem);

	free(sorter->keys);
	free(sorter->spare);
	sorter->keys = NULL;
	sorter->spare = NULL;
	return error ? error : sorter_rewind(sorter, problem);
}

int sorter_rewind(struct sorter *sorter, struct problem *problem)
{
	int error = 0;

	sorter->n_strands += sorter->n_spent;
	sorter->n_spent = 0;
	sorter->first_is_taken = false;
	if (sorter->fd < 0) {
		sorter->strands[0] = (struct strand){ .buffer = sorter->block, .filled = sorter->used };
		sorter->n_strands = sorter->used > 0;
		return error;
	}
	for (size_t i = sorter->n_strands; i-- && !error;) {
		sorter->buffer_size = MIN(sorter->size / sorter->n_strands, READ_SIZE_MAX);
		sorter->strands[i].start = sorter->strands[i].origin;
		sorter->strands[i].at = sorter->strands[i].filled = 0;
		sorter->strands[i].buffer = sorter->block + i * sorter->buffer_size;
		error = load(sorter, &sorter->strands[i], problem);
		sift_down(sorter, i);
	}
	return error;
}

/* Leaves the strand with the earliest events first. */
static OUT_OF_LINE int move_on(struct sorter *sorter, struct problem *problem)
{
	struct strand *first = sorter->strands;
	const int error = load(sorter, first, problem);

	if (error)
		return error;
	if (first->at == first->filled) {
		const struct strand spent = *first;

		*first = sorter->strands[--sorter->n_strands];
		sorter->strands[sorter->n_strands] = spent;
		sorter->n_spent++;
	}
	sift_down(sorter, 0);
	return 0;
}

int sorter_next(struct sorter *sorter, struct events *events, struct problem *problem)
{
	struct strand *first = sorter->strands;

	/* Not until now, since the names that were last given out lay in its buffer. */
	if (sorter->first_is_taken &&
	    (sorter->n_strands > 1 || first->filled - first->at < PACKED_SIZE_MAX)) {
		const int error = move_on(sorter, problem);

		if (error)
			return error;
	}
	sorter->first_is_taken = sorter->n_strands > 0;
	if (!sorter->n_strands)
		return 0;
	first->at += packed_read(first->buffer + first->at, events);
	return 1;
}
