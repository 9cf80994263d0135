/* Events and their names as one piece of bytes, to keep for later. Not a format for lasting files. */
#pragma once

#include "wire/batch.h"
#include "wire/events.h"

struct packed_head {
	int64_t start_ns;
	float mean;
	uint8_t type_length, source_length, note_length;
	bool has_run; /* a single tick does without */
};

struct packed_run {
	uint64_t count;
	uint32_t span_ns;
	float peak;
};

enum { PACKED_SIZE_MAX = sizeof(struct packed_head) + sizeof(struct packed_run) + 3 * (size_t)WIRE_TEXT_MAX };

static inline char *packed_write_text(char *at, struct text text)
{
	return text.length ? mempcpy(at, text.bytes, text.length) : at;
}

/* Both return the size. */
static inline size_t packed_write(char *start, const struct events *events)
{
	const struct packed_run run = { events->count, events->span_ns, events->peak };
	const struct packed_head head = {
		.start_ns = events->start_ns,
		.mean = events->mean,
		.type_length = (uint8_t)events->type.length,
		.source_length = (uint8_t)events->source.length,
		.note_length = (uint8_t)events->note.length,
		.has_run = run.count != 1 || run.span_ns || run.peak != events->mean,
	};
	char *at = mempcpy(start, &head, sizeof(head));

	if (head.has_run)
		at = mempcpy(at, &run, sizeof(run));
	at = packed_write_text(at, events->type);
	at = packed_write_text(at, events->source);
	return (size_t)(packed_write_text(at, events->note) - start);
}

/* The names borrow from the bytes. */
static inline size_t packed_read(const char *start, struct events *events)
{
	struct packed_head head;

	memcpy(&head, start, sizeof(head));

	struct packed_run run = { .count = 1, .peak = head.mean };
	const char *at = start + sizeof(head);

	if (head.has_run) {
		memcpy(&run, at, sizeof(run));
		at += sizeof(run);
	}
	*events = (struct events){
		.type = { at, head.type_length },
		.source = { at + head.type_length, head.source_length },
		.note = { at + head.type_length + head.source_length, head.note_length },
		.start_ns = head.start_ns,
		.span_ns = run.span_ns,
		.count = run.count,
		.mean = head.mean,
		.peak = run.peak,
	};
	return (size_t)(events->note.bytes + head.note_length - start);
}

static inline int64_t packed_start_ns(const char *start)
{
	int64_t start_ns;

	memcpy(&start_ns, start + offsetof(struct packed_head, start_ns), sizeof(start_ns));
	return start_ns;
}
