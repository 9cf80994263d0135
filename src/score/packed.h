/* Events and their names as one piece of bytes, to keep for later. Not a format for lasting files. */
#pragma once

#include "wire/batch.h"
#include "wire/events.h"

/* The unit takes the bits above the others. */
enum { PACKED_RUN = 1, PACKED_EDIT = 2, PACKED_DETAIL = 4, PACKED_UNIT_SHIFT = 3 };

struct packed_head {
	int64_t start_ns;
	float mean;
	uint8_t type_length, source_length, note_length;
	uint8_t parts; /* those that follow it; a single tick of a CSV file has none */
};

struct packed_run {
	uint64_t count;
	uint32_t span_ns;
	float peak;
};

enum {
	PACKED_SIZE_MAX = sizeof(struct packed_head) + sizeof(struct packed_run) + sizeof(uint32_t) +
	                  3 * (size_t)WIRE_TEXT_MAX + 1 + DETAIL_MAX
};

/* Most names fit two overlapping words, which cost less than a call. */
static inline char *packed_write_text(char *at, struct text text)
{
	if (text.length >= 8 && text.length <= 16) {
		memcpy(at, text.bytes, 8);
		memcpy(at + text.length - 8, text.bytes + text.length - 8, 8);
	} else if (text.length >= 4 && text.length < 8) {
		memcpy(at, text.bytes, 4);
		memcpy(at + text.length - 4, text.bytes + text.length - 4, 4);
	} else if (text.length) {
		memcpy(at, text.bytes, text.length);
	}
	return at + text.length;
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
		.parts = (uint8_t)((run.count != 1 || run.span_ns || run.peak != events->mean ? PACKED_RUN
		                                                                              : 0) |
		                   (events->edit ? PACKED_EDIT : 0) |
		                   (events->detail.length ? PACKED_DETAIL : 0) |
		                   (int)events->unit << PACKED_UNIT_SHIFT),
	};
	char *at = start + sizeof(head);

	memcpy(start, &head, sizeof(head));
	if (head.parts & PACKED_RUN) {
		memcpy(at, &run, sizeof(run));
		at += sizeof(run);
	}
	if (head.parts & PACKED_EDIT)
		at = mempcpy(at, &events->edit, sizeof(events->edit));
	if (head.parts & PACKED_DETAIL) {
		*at++ = (char)events->detail.length;
		at = packed_write_text(at, events->detail);
	}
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

	if (head.parts & PACKED_RUN) {
		memcpy(&run, at, sizeof(run));
		at += sizeof(run);
	}
	events->edit = 0;
	if (head.parts & PACKED_EDIT) {
		memcpy(&events->edit, at, sizeof(events->edit));
		at += sizeof(events->edit);
	}
	events->detail = (struct text){ at, 0 };
	if (head.parts & PACKED_DETAIL) {
		events->detail = (struct text){ at + 1, (uint8_t)*at };
		at += 1 + events->detail.length;
	}
	/* Field by field: gcc would clear a whole struct first, at more than the cost of the rest. */
	events->type = (struct text){ at, head.type_length };
	events->source = (struct text){ at + head.type_length, head.source_length };
	events->note = (struct text){ at + head.type_length + head.source_length, head.note_length };
	events->start_ns = head.start_ns;
	events->span_ns = run.span_ns;
	events->count = run.count;
	events->mean = head.mean;
	events->peak = run.peak;
	events->unit = (enum unit)(head.parts >> PACKED_UNIT_SHIFT);
	events->is_late = events->is_thinned = false;
	return (size_t)(events->note.bytes + head.note_length - start);
}

static inline int64_t packed_start_ns(const char *start)
{
	int64_t start_ns;

	memcpy(&start_ns, start + offsetof(struct packed_head, start_ns), sizeof(start_ns));
	return start_ns;
}
