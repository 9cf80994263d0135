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

/* Passes over fields up to and including the next whole one with that tag, and gives its value. */
static bool next_field(struct bincode_reader *reader, uint8_t wanted, struct bincode_reader *value)
{
	while (reader->left) {
		const uint8_t tag = bincode_read_u8(reader);
		const uint8_t length = bincode_read_u8(reader);

		*value = (struct bincode_reader){ .at = bincode_take(reader, length), .left = length };
		if (!reader->failed && tag == wanted)
			return true;
	}
	return false;
}

static void read_goodbye(struct bincode_reader reader, struct wire_batch *batch)
{
	for (struct bincode_reader value; next_field(&reader, WIRE_TAG_GOODBYE, &value);) {
		batch->goodbye = true;
		batch->is_for_source |= bincode_read_u8(&value) == WIRE_GOODBYE_FOR_SOURCE;
	}
}

/* Labels come in the order of their runs, so one pass serves the whole batch. */
static void read_label(struct bincode_reader *fields, size_t run_index, struct wire_run *run)
{
	run->unit = UNIT_NONE;
	run->detail = text_of("");
	for (struct bincode_reader rest = *fields, value; next_field(&rest, WIRE_TAG_LABEL, &value);) {
		const uint8_t *label = value.at - WIRE_FIELD_HEAD_SIZE;
		const uint64_t index = bincode_read(&value, 2);
		const uint8_t unit = bincode_read_u8(&value);

		if (!value.failed && index > run_index) {
			*fields = (struct bincode_reader){ .at = label,
				                           .left = (size_t)(rest.at - label) + rest.left };
			return;
		}
		*fields = rest;
		if (!value.failed && index == run_index) {
			run->unit = unit < N_UNITS ? (enum unit)unit : UNIT_NONE;
			run->detail =
				text_shorten((struct text){ (const char *)value.at, value.left }, DETAIL_MAX);
			return;
		}
	}
	fields->left = 0;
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
	batch->fields = reader;
	read_goodbye(reader, batch);

	struct bincode_reader resent;

	if (next_field(&reader, WIRE_TAG_RESENT, &resent))
		batch->resent_after_ns = (int64_t)bincode_read(&resent, 2) * NS_PER_MS;
	return 0;
}

bool wire_batch_next_run(struct wire_batch *batch, struct wire_run *run)
{
	if (!batch->runs.left)
		return false;
	read_run(&batch->runs, run);
	read_label(&batch->fields, batch->n_runs_given++, run);
	return true;
}

bool wire_batch_find_field(const struct wire_batch *batch, uint8_t tag, struct bincode_reader *value)
{
	struct bincode_reader fields = batch->fields;

	return next_field(&fields, tag, value);
}

struct wire_tick wire_run_tick(const struct wire_run *run, size_t index)
{
	struct bincode_reader reader = { .at = run->ticks + index * WIRE_TICK_SIZE, .left = WIRE_TICK_SIZE };
	const uint32_t offset_ns = bincode_read_u32(&reader);

	return (struct wire_tick){ offset_ns, read_quality(&reader) };
}

void wire_batch_path(const struct wire_batch *batch, struct wire_path *path)
{
	struct bincode_reader fields = batch->fields;
	struct bincode_reader value;

	path->length = 0;
	if (!next_field(&fields, WIRE_TAG_PATH, &value))
		return;
	while (value.left >= sizeof(uint64_t) && path->length < WIRE_PATH_MAX)
		path->relay[path->length++] = bincode_read_u64(&value);
}

size_t wire_batch_stacks(const struct wire_batch *batch, char out[WIRE_DATAGRAM_MAX])
{
	struct bincode_reader fields = batch->fields;
	size_t size = 0;

	for (struct bincode_reader value; !batch->n_parts && next_field(&fields, WIRE_TAG_STACKS, &value);)
		size += text_copy(out + size, (struct text){ (const char *)value.at, value.left }).length;
	return size;
}
