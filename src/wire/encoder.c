#include "wire/encoder.h"

#include "base/macros.h"

#include <assert.h>
#include <errno.h>

enum { RUN_FIXED_SIZE = 40, GOODBYE_SIZE = 2 };

static struct text shortened(struct text name)
{
	return text_shorten(name, WIRE_TEXT_MAX);
}

void wire_encoder_init(struct wire_encoder *encoder, uint8_t *buffer, size_t capacity,
                       const struct wire_batch *batch)
{
	assert(capacity >= WIRE_ENCODER_CAPACITY_MIN);

	uint8_t *at = mempcpy(buffer, WIRE_MAGIC, WIRE_MAGIC_SIZE);

	at = bincode_write_u64(at, batch->sender);
	at = bincode_write_u32(at, batch->sequence);
	at = bincode_write_text(at, shortened(batch->source));
	at = bincode_write_u64(at, batch->start_ns);
	at = bincode_write_u32(at, batch->span_ns);
	*encoder = (struct wire_encoder){
		.start = buffer,
		.n_runs_at = at,
		.at = at + sizeof(uint64_t),
		.end = buffer + capacity - (batch->goodbye ? GOODBYE_SIZE + batch->is_for_source : 0),
		.goodbye = batch->goodbye,
		.is_for_source = batch->is_for_source,
	};
}

void wire_encoder_set_path(struct wire_encoder *encoder, const struct wire_path *path)
{
	assert(!encoder->n_runs && !encoder->path);
	encoder->path = path;
	encoder->end -= WIRE_FIELD_HEAD_SIZE + path->length * sizeof(uint64_t);
}

size_t wire_encoder_room(const struct wire_encoder *encoder)
{
	return (size_t)(encoder->end - encoder->at);
}

static size_t label_size(const struct wire_run *run)
{
	if (!run->unit && !run->detail.length)
		return 0;
	return WIRE_FIELD_HEAD_SIZE + WIRE_LABEL_FIXED_SIZE + text_shorten(run->detail, DETAIL_MAX).length;
}

static void reverse(uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size / 2; i++) {
		const uint8_t byte = bytes[i];

		bytes[i] = bytes[size - 1 - i];
		bytes[size - 1 - i] = byte;
	}
}

static void add_label(struct wire_encoder *encoder, const struct wire_run *run)
{
	const size_t size = label_size(run);

	if (!size)
		return;

	uint8_t *at = encoder->end -= size;

	*at++ = WIRE_TAG_LABEL;
	*at++ = (uint8_t)(size - WIRE_FIELD_HEAD_SIZE);
	at = bincode_write(at, encoder->n_runs, 2);
	*at++ = (uint8_t)run->unit;
	if (run->detail.length)
		memcpy(at, run->detail.bytes, size - WIRE_FIELD_HEAD_SIZE - WIRE_LABEL_FIXED_SIZE);
	reverse(encoder->end, size);
	encoder->labels_size += size;
}

size_t wire_run_size(const struct wire_run *run)
{
	return RUN_FIXED_SIZE + shortened(run->type).length + shortened(run->note).length +
	       run->n_ticks * WIRE_TICK_SIZE + label_size(run);
}

int wire_encoder_add(struct wire_encoder *encoder, const struct wire_run *run, const struct wire_tick *ticks)
{
	if (wire_run_size(run) > wire_encoder_room(encoder))
		return -ENOSPC;

	uint8_t *at = bincode_write_text(encoder->at, shortened(run->type));

	at = bincode_write_u64(at, run->count);
	at = bincode_write_f32(at, run->mean);
	at = bincode_write_f32(at, run->peak);
	at = bincode_write_text(at, shortened(run->note));
	at = bincode_write_u64(at, run->n_ticks);
	for (size_t i = 0; i < run->n_ticks; i++)
		at = bincode_write_f32(bincode_write_u32(at, ticks[i].offset_ns), ticks[i].quality);
	encoder->at = at;
	add_label(encoder, run);
	encoder->n_runs++;
	return 0;
}

size_t wire_encoder_stacks_room(const struct wire_encoder *encoder)
{
	const size_t room = wire_encoder_room(encoder);

	return room - (room / (WIRE_FIELD_HEAD_SIZE + UINT8_MAX) + 1) * WIRE_FIELD_HEAD_SIZE;
}

void wire_encoder_add_stacks(struct wire_encoder *encoder, struct text pack)
{
	assert(!encoder->n_runs && pack.length <= wire_encoder_stacks_room(encoder));
	while (pack.length) {
		const size_t length = MIN(pack.length, UINT8_MAX);

		*encoder->at++ = WIRE_TAG_STACKS;
		*encoder->at++ = (uint8_t)length;
		encoder->at = mempcpy(encoder->at, pack.bytes, length);
		pack = text_from(pack, length);
	}
}

size_t wire_encoder_finish(struct wire_encoder *encoder)
{
	bincode_write_u64(encoder->n_runs_at, encoder->n_runs);
	reverse(encoder->end, encoder->labels_size);
	memmove(encoder->at, encoder->end, encoder->labels_size);
	encoder->at += encoder->labels_size;
	if (encoder->path) {
		*encoder->at++ = WIRE_TAG_PATH;
		*encoder->at++ = (uint8_t)(encoder->path->length * sizeof(uint64_t));
		for (size_t i = 0; i < encoder->path->length; i++)
			encoder->at = bincode_write_u64(encoder->at, encoder->path->relay[i]);
	}
	if (encoder->goodbye) {
		*encoder->at++ = WIRE_TAG_GOODBYE;
		*encoder->at++ = encoder->is_for_source; /* the length */
		if (encoder->is_for_source)
			*encoder->at++ = WIRE_GOODBYE_FOR_SOURCE;
	}
	return (size_t)(encoder->at - encoder->start);
}
