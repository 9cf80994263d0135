/* The events of one cog and detail in a short time, and the few runs that can stand for them. */
#pragma once

#include "score/memory/memory_block.h"

struct window_item {
	int64_t start_ns;
	uint64_t count;
	const char *note; /* borrowed */
	uint32_t span_ns;
	float mean, peak;
	uint8_t note_length;
};

struct window {
	int64_t first_ns,
		end_ns; /* from the first item's start to the last one's end, at most UINT32_MAX apart */
	size_t n_items;
	struct window_item *item;
};

/* A few items are written as they are. More become the peak, as a tick with its time and note, and a run for
 * each band of qualities, so that count, mean, median and 99th percentile stay. names has the rest. */
void window_write(const struct window *window, struct events names, struct memory_writer *writer);

/* The same for a group of at least two single ticks, with zero_ns as time 0. */
void window_write_ticks(struct tick_group ticks, int64_t zero_ns, struct memory_writer *writer);
