#include "score/memory/memory_saver.h"

#include "base/macros.h"
#include "base/seed.h"
#include "base/write_all.h"
#include "score/memory/memory_block.h"
#include "score/recording/mix_spool.h"
#include "score/recording/recording_file.h"
#include "score/sorter.h"
#include "wire/run_split.h"

#include <stdlib.h>
#include <zlib.h>

/* Coarse events are out of order, and a mix holds for those that follow it, so they are sorted. */
struct memory_saver {
	int fd;
	const char *name;
	int64_t from_ns, length_ns;
	uint64_t random;
	uint32_t n_blocks;
	struct sorter *sorter;
	struct mix_spool mixes;
	bool has_mix;
	struct text home;
	char home_bytes[WIRE_TEXT_MAX];
	size_t n_stored;
	uint8_t stored[MEMORY_BLOCK_HEAD_SIZE + RECORDING_BLOCK_MAX], inflated[RECORDING_BLOCK_MAX];
	struct recording_decoder decoder;
	struct recording_encoder encoder;
	uint8_t chunk[RECORDING_CHUNK_MAX];
};

struct memory_saver *memory_saver_new(int fd, const char *name, int64_t from_ns)
{
	struct memory_saver *saver = calloc(1, sizeof(*saver));

	if (!saver)
		return NULL;
	saver->fd = fd;
	saver->name = name;
	saver->from_ns = from_ns;
	saver->length_ns = INT64_MAX;
	saver->encoder.seed = seed_new();
	saver->sorter = sorter_new(SORTER_SIZE);
	if (saver->sorter)
		return saver;
	free(saver);
	return NULL;
}

void memory_saver_free(struct memory_saver *saver)
{
	if (!saver)
		return;
	sorter_free(saver->sorter);
	mix_spool_close(&saver->mixes);
	free(saver);
}

void memory_saver_set_end(struct memory_saver *saver, int64_t to_ns)
{
	saver->length_ns = to_ns - saver->from_ns;
}

static int write_block(struct memory_saver *saver, struct problem *problem)
{
	int error = 0;

	if (!saver->n_blocks) {
		recording_header(saver->chunk);
		error = write_all(saver->fd, saver->chunk, RECORDING_HEADER_SIZE);
	}

	const size_t size =
		recording_chunk(saver->chunk, saver->n_blocks++, saver->encoder.bytes, saver->encoder.size);

	recording_encoder_clear(&saver->encoder);
	if (!error)
		error = size ? write_all(saver->fd, saver->chunk, size) : -ENOMEM;
	return error ? problem_set(problem, error, "cannot write %s: %s", saver->name, strerror(-error)) : 0;
}

static int write_if_full(struct memory_saver *saver, struct problem *problem)
{
	return recording_encoder_is_full(&saver->encoder) ? write_block(saver, problem) : 0;
}

static int take_events(struct memory_saver *saver, struct events *events, struct problem *problem)
{
	const int64_t early_ns = -events->start_ns;

	if (early_ns > 0) {
		if (early_ns >= events->span_ns)
			return 0;
		run_split_head(events, early_ns, events->span_ns, &saver->random);
		events->span_ns -= (uint32_t)early_ns;
	}
	if (events->count && events->span_ns > saver->length_ns - events->start_ns) {
		const int64_t kept_ns = saver->length_ns - events->start_ns;

		*events = run_split_head(events, kept_ns, events->span_ns, &saver->random);
	}
	return events->count ? sorter_add(saver->sorter, events, problem) : 0;
}

static int take_record(struct memory_saver *saver, int item, struct events *record, struct problem *problem)
{
	const int64_t ns = record->start_ns -= saver->from_ns;
	const int64_t early_ns = MAX(-ns, 0);

	/* The first mix stands in for any that have been forgotten. */
	if (ns >= saver->length_ns && (saver->has_mix || (item != RECORDING_MIX && item != RECORDING_EDIT)))
		return 0;
	if (item == RECORDING_EVENTS)
		return take_events(saver, record, problem);
	if (item == RECORDING_MIX) {
		/* Any before the first have been forgotten. */
		const struct mix_start start = { saver->has_mix ? MAX(ns, 0) : 0, 0, INT64_MAX };

		saver->has_mix = true;
		return mix_spool_add(&saver->mixes, start, record->note, problem);
	}
	if (item == RECORDING_EDIT)
		saver->home = text_copy(saver->home_bytes, text_shorten(record->note, WIRE_TEXT_MAX));
	else if (item == RECORDING_CLOCK && record->count <= (uint64_t)(INT64_MAX - early_ns))
		recording_encoder_add_clock(&saver->encoder, ns + early_ns,
		                            (int64_t)record->count + early_ns);
	else if (item == RECORDING_GAP && ns + (int64_t)record->count > 0)
		recording_encoder_add_gap(
			&saver->encoder,
			(struct gap){ ns + early_ns, MIN(ns + (int64_t)record->count, saver->length_ns) });
	else if (item == RECORDING_GOODBYE && !early_ns)
		recording_encoder_add_goodbye(&saver->encoder, ns, record->source);
	else if (item == RECORDING_STACKS && !early_ns)
		recording_encoder_add_stacks(&saver->encoder, ns, record->source, record->note);
	return write_if_full(saver, problem);
}

static int refuse(struct problem *problem)
{
	return problem_set(problem, -EBADMSG, "what the server sent is damaged");
}

static int take_block(struct memory_saver *saver, size_t stored_size, uLongf size, struct problem *problem)
{
	const uint8_t *stored = saver->stored + MEMORY_BLOCK_HEAD_SIZE;
	const bool is_compressed = stored_size != size;
	struct events record = { 0 };
	int result;

	if (is_compressed && uncompress(saver->inflated, &size, stored, stored_size) != Z_OK)
		return refuse(problem);
	recording_decoder_init(&saver->decoder, is_compressed ? saver->inflated : stored, size);
	while ((result = recording_decoder_next(&saver->decoder, &record)) > 0) {
		const int error = take_record(saver, result, &record, problem);

		if (error)
			return error;
	}
	return result ? refuse(problem) : 0;
}

int memory_saver_add(struct memory_saver *saver, const uint8_t *bytes, size_t size, struct problem *problem)
{
	for (;;) {
		struct bincode_reader head = { saver->stored, saver->n_stored, false };
		const size_t stored_size = bincode_read_u32(&head);
		const size_t block_size = bincode_read_u32(&head);
		const size_t wanted =
			MEMORY_BLOCK_HEAD_SIZE + (head.failed ? 0 : stored_size) - saver->n_stored;
		const size_t length = MIN(wanted, size);

		if (MAX(stored_size, block_size) > RECORDING_BLOCK_MAX)
			return refuse(problem);
		if (!wanted) {
			saver->n_stored = 0;

			const int error = take_block(saver, stored_size, block_size, problem);

			if (error)
				return error;
		} else if (!length) {
			break;
		} else {
			memcpy(saver->stored + saver->n_stored, bytes, length);
			saver->n_stored += length;
			bytes += length;
			size -= length;
		}
	}
	return 0;
}

static int write_mix(struct memory_saver *saver, int64_t ns, struct problem *problem)
{
	struct mix_start start;
	struct text preset;

	if (!mix_spool_take(&saver->mixes, ns, &start, &preset))
		return 0;
	recording_encoder_add_edit(&saver->encoder, start.ns, saver->home);
	recording_encoder_add_mix(&saver->encoder, start.ns, preset);
	return write_if_full(saver, problem);
}

static int write_events(struct memory_saver *saver, uint64_t *n_events, struct problem *problem)
{
	struct events events;
	int result = write_mix(saver, 0, problem);

	while (!result && (result = sorter_next(saver->sorter, &events, problem)) > 0) {
		result = write_mix(saver, events.start_ns, problem);
		if (result)
			break;
		*n_events += MIN(events.count, UINT64_MAX - *n_events);
		recording_encoder_add(&saver->encoder, &events);
		result = write_if_full(saver, problem);
	}
	return result ? result : write_mix(saver, INT64_MAX - 1, problem);
}

int memory_saver_finish(struct memory_saver *saver, uint64_t *n_events, struct problem *problem)
{
	int error = saver->n_stored ? refuse(problem) : sorter_finish(saver->sorter, problem);

	*n_events = 0;
	if (!error)
		error = mix_spool_rewind(&saver->mixes, problem);
	if (!error)
		error = write_events(saver, n_events, problem);
	if (error)
		return error;
	recording_encoder_add_end(&saver->encoder);
	return write_block(saver, problem);
}
