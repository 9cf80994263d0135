#include "score/stack_spool.h"

#include "base/macros.h"
#include "base/scratch.h"
#include "base/write_all.h"
#include "score/sorter.h"
#include "wire/stack_pack.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

/* The packs of several senders overlap in time. */
enum { CACHED_PACKS = 16, PLACES_SORTER_SIZE = 2 << 20 };

/* A sample's place is sorted as the note of an event. */
struct place {
	int64_t pack_ns;
	uint64_t pack_at;
	uint32_t pack_size, sample_at;
};

struct cached_pack {
	uint64_t end; /* in the file, or 0 */
	char bytes[STACK_PACK_MAX];
};

struct stack_spool {
	int fd;
	uint64_t file_size;
	struct sorter *places;
	struct stack_unpacker unpacker;
	size_t n_loaded;
	struct cached_pack cache[CACHED_PACKS];
};

static int fail(int error, struct problem *problem)
{
	return scratch_fail("sort the stacks", error, problem);
}

int stack_spool_open(struct stack_spool **out, struct problem *problem)
{
	struct stack_spool *spool = calloc(1, sizeof(*spool));

	if (!spool)
		return fail(-ENOMEM, problem);
	spool->fd = scratch_open();
	spool->places = sorter_new(PLACES_SORTER_SIZE);
	if (spool->fd >= 0 && spool->places) {
		*out = spool;
		return 0;
	}

	const int error = spool->fd < 0 ? spool->fd : -ENOMEM;

	stack_spool_close(spool);
	return fail(error, problem);
}

void stack_spool_close(struct stack_spool *spool)
{
	if (!spool)
		return;
	if (spool->fd >= 0)
		close(spool->fd);
	sorter_free(spool->places);
	free(spool);
}

static bool unpack(struct stack_spool *spool, int64_t pack_ns, struct stack_sample *sample)
{
	while (stack_unpacker_next(&spool->unpacker, sample) > 0) {
		sample->start_ns += pack_ns;
		if (stack_sample_clip(sample, 0, INT64_MAX))
			return true;
	}
	return false;
}

int stack_spool_add(struct stack_spool *spool, int64_t ns, struct text source, struct text pack,
                    struct stack_extent *extent, struct problem *problem)
{
	struct place place = { ns, spool->file_size, (uint32_t)pack.length, 0 };
	struct events events = { .source = source,
		                 .note = { (const char *)&place, sizeof(place) },
		                 .count = 1 };
	int error = write_all(spool->fd, pack.bytes, pack.length);

	if (error)
		return fail(error, problem);
	spool->file_size += pack.length;
	stack_unpacker_init(&spool->unpacker, pack, 0);
	for (struct stack_sample sample; !error && unpack(spool, ns, &sample);) {
		extent->first_ns =
			extent->has_stacks ? MIN(extent->first_ns, sample.start_ns) : sample.start_ns;
		extent->last_ns = MAX(extent->last_ns, sample.start_ns + sample.span_ns);
		extent->has_stacks = true;
		place.sample_at = (uint32_t)spool->unpacker.sample_at;
		events.start_ns = sample.start_ns;
		error = sorter_add(spool->places, &events, problem);
	}
	return error;
}

int stack_spool_finish(struct stack_spool *spool, struct problem *problem)
{
	return sorter_finish(spool->places, problem);
}

int stack_spool_rewind(struct stack_spool *spool, struct problem *problem)
{
	return sorter_rewind(spool->places, problem);
}

/* NULL if it cannot be read. */
static const char *load_pack(struct stack_spool *spool, const struct place *place)
{
	const uint64_t end = place->pack_at + place->pack_size;

	for (size_t i = 0; i < CACHED_PACKS; i++)
		if (spool->cache[i].end == end)
			return spool->cache[i].bytes;

	struct cached_pack *oldest = &spool->cache[spool->n_loaded++ % CACHED_PACKS];
	const ssize_t got = pread(spool->fd, oldest->bytes, place->pack_size, (off_t)place->pack_at);

	oldest->end = got == (ssize_t)place->pack_size ? end : 0;
	return oldest->end ? oldest->bytes : NULL;
}

int stack_spool_next(struct stack_spool *spool, struct stack_sample *sample, struct problem *problem)
{
	struct events events;
	struct place place;
	const int result = sorter_next(spool->places, &events, problem);

	if (result <= 0)
		return result;
	memcpy(&place, events.note.bytes, sizeof(place));

	const struct text pack = { load_pack(spool, &place), place.pack_size };

	stack_unpacker_init(&spool->unpacker, pack, place.sample_at);
	if (!pack.bytes || !unpack(spool, place.pack_ns, sample))
		return fail(-EIO, problem);
	sample->source = events.source;
	return 1;
}
