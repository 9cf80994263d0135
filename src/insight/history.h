/* One cog's last minute, in bins of time, with the notes of its highest peaks. */
#pragma once

#include "base/clock.h"
#include "wire/batch.h"
#include "wire/events.h"

#define BIN_NS (NS_PER_S / 4)
#define BIN_S 0.25

enum { HISTORY_BINS = 256, HISTORY_NOTES = 10, BINS_PER_NOTE = 16 };

struct bin {
	double count, quality_sum;
	float peak;
	float n_looks; /* runs, each by the share of it that fell here */
};

struct peak_note {
	int64_t ns;
	float peak;
	uint8_t length;
	char bytes[WIRE_TEXT_MAX];
};

/* Starts as zeros. Times are from 0. */
struct history {
	int64_t newest_bin;
	struct bin bin[HISTORY_BINS];
	struct peak_note note[HISTORY_NOTES];
};

void history_add(struct history *history, const struct events *events);

/* Empty if that bin is not kept. */
struct bin history_bin(const struct history *history, int64_t bin);

/* The note of the highest peak between two times; else the nearest to them; else an empty one. */
struct text history_note(const struct history *history, int64_t from_ns, int64_t to_ns);
