#include "wire/batch.h"

#include "base/macros.h"
#include "wire/quality.h"

#include <errno.h>

static float read_quality(struct bincode_reader *reader)
{
	const float quality = bincode_read_f32(reader);

	reader->failed |= isnan(quality) != 0;
	return quality_clamp(quality);
}

static struct text read_name(struct bincode_reader *reader)
{
	const struct text name = bincode_read_text(reader);

	reader->failed |= name.length > WIRE_TEXT_MAX;
	return name;
}

static void read_run(struct bincode_reader *reader, struct wire_run *run)
{
	run->type = read_name(reader);
	run->count = bincode_read_u64(reader);
	run->mean = read_quality(reader);
	run->peak = read_quality(reader);
	run->note = read_name(reader);

	const uint64_t n_ticks = bincode_read_u64(reader);

	reader->failed |=
		!run->type.length || n_ticks > run->count || n_ticks > reader->left / WIRE_TICK_SIZE;
	run->n_ticks = reader->failed ? 0 : (size_t)n_ticks;
	run->ticks = bincode_take(reader, run->n_ticks * WIRE_TICK_SIZE);
}

static bool ticks_are_valid(const struct wire_run *run, uint32_t span_ns)
{
	struct bincode_reader reader = { .at = run->ticks, .left = run->n_ticks * WIRE_TICK_SIZE };

	while (reader.left) {
		const uint32_t offset_ns = bincode_read_u32(&reader);

		/* An empty span still holds its own instant. */
		reader.failed |= offset_ns && offset_ns >= span_ns;
		read_quality(&reader);
	}
	return !reader.failed;
}

static void read_optional_fields(struct bincode_reader reader, struct wire_batch *batch)
{
	while (reader.left) {
		const uint8_t tag = bincode_read_u8(&reader);
		const uint8_t length = bincode_read_u8(&reader);
		const uint8_t *value = bincode_take(&reader, length);

		if (reader.failed || tag != WIRE_TAG_GOODBYE)
			continue;
		batch->goodbye = true;
		batch->is_for_source |= length && *value == WIRE_GOODBYE_FOR_SOURCE;
	}
}

bool wire_is_batch(const uint8_t *datagram, size_t size)
{
	return size >= WIRE_MAGIC_SIZE && !memcmp(datagram, WIRE_MAGIC, WIRE_MAGIC_SIZE);
}

int wire_batch_decode(struct wire_batch *batch, const uint8_t *datagram, size_t size)
{
	if (!wire_is_batch(datagram, size) || size > WIRE_DATAGRAM_MAX)
		return -EBADMSG;

	struct bincode_reader reader = { .at = datagram + WIRE_MAGIC_SIZE, .left = size - WIRE_MAGIC_SIZE };

	*batch = (struct wire_batch){ .sender = bincode_read_u64(&reader) };
	batch->sequence = bincode_read_u32(&reader);
	batch->source = read_name(&reader);
	batch->start_ns = bincode_read_u64(&reader);
	batch->span_ns = bincode_read_u32(&reader);

	uint64_t n_runs = bincode_read_u64(&reader);

	batch->runs = reader;
	for (; n_runs && !reader.failed; n_runs--) {
		struct wire_run run;

		read_run(&reader, &run);
		reader.failed |= !ticks_are_valid(&run, batch->span_ns);
		batch->n_events = saturating_add(batch->n_events, run.count);
		batch->n_parts += 1 + run.n_ticks;
	}
	if (reader.failed)
		return -EBADMSG;
	batch->runs.left -= reader.left;
	read_optional_fields(reader, batch);
	return 0;
}

bool wire_batch_next_run(struct wire_batch *batch, struct wire_run *run)
{
	if (!batch->runs.left)
		return false;
	read_run(&batch->runs, run);
	return true;
}

struct wire_tick wire_run_tick(const struct wire_run *run, size_t index)
{
	struct bincode_reader reader = { .at = run->ticks + index * WIRE_TICK_SIZE, .left = WIRE_TICK_SIZE };
	const uint32_t offset_ns = bincode_read_u32(&reader);

	return (struct wire_tick){ offset_ns, read_quality(&reader) };
}
