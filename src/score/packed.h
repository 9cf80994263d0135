/* Events and their names as one piece of bytes, to keep for later. Not a format for lasting files. */
#pragma once

#include "wire/batch.h"
#include "wire/events.h"

/* The unit takes the bits above the others. */
enum { PACKED_RUN = 1, PACKED_EDIT = 2, PACKED_DETAIL = 4, PACKED_NUMBER = 8, PACKED_UNIT_SHIFT = 4 };

struct packed_head {
	int64_t start_ns;
	float mean;
	union {
		struct {
			uint8_t type_length, source_length;
		};
		uint16_t name_number; /* with PACKED_NUMBER */
	};
	uint8_t note_length;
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

/* Both return the size. Events with a name_number and no type keep that number in place of their names. */
static inline size_t packed_write(char *start, const struct events *events)
{
	const struct packed_run run = { events->count, events->span_ns, events->peak };
	const bool is_numbered = !events->type.length && events->name_number;
	struct packed_head head = {
		.start_ns = events->start_ns,
		.mean = events->mean,
		.note_length = (uint8_t)events->note.length,
		.parts = (uint8_t)((run.count != 1 || run.span_ns || run.peak != events->mean ? PACKED_RUN
		                                                                              : 0) |
		                   (events->edit ? PACKED_EDIT : 0) | (int)events->unit << PACKED_UNIT_SHIFT),
	};
	char *at = start + sizeof(head);

	if (is_numbered) {
		head.parts |= PACKED_NUMBER;
		head.name_number = events->name_number;
	} else {
		head.parts |= events->detail.length ? PACKED_DETAIL : 0;
		head.type_length = (uint8_t)events->type.length;
		head.source_length = (uint8_t)events->source.length;
	}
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
	if (!is_numbered)
		at = packed_write_text(packed_write_text(at, events->type), events->source);
	return (size_t)((events->note.length ? packed_write_text(at, events->note) : at) - start);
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
	if (head.parts & PACKED_NUMBER) {
		events->name_number = head.name_number;
		events->type = (struct text){ at, 0 };
		events->source = (struct text){ at, 0 };
	} else {
		events->name_number = 0;
		events->type = (struct text){ at, head.type_length };
		events->source = (struct text){ at + head.type_length, head.source_length };
		at += head.type_length + head.source_length;
	}
	events->note = (struct text){ at, head.note_length };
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
