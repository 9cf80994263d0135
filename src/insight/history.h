/* One series' last minute, in bins of time, with the notes of its latest peaks. */
#pragma once

#include "base/clock.h"
#include "wire/batch.h"
#include "wire/events.h"

#define BIN_NS (NS_PER_S / 4)
#define BIN_S 0.25

enum { BINS_PER_S = 4, HISTORY_BINS = 256, HISTORY_NOTES = 4, BINS_PER_NOTE = 8 };

struct bin {
	float count, quality_sum, peak;
	float n_high; /* events far above the usual 99th percentile */
};

/* Of a stretch of bins. */
struct totals {
	double n_bins, count, quality_sum, n_high;
	float peak;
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

/* The events start at start_ns, whatever they say themselves. */
void history_add(struct history *history, const struct events *events, int64_t start_ns, float n_high);

/* Empty if that bin is not kept. */
static inline struct bin history_bin(const struct history *history, int64_t bin)
{
	const bool is_kept = bin >= 0 && (uint64_t)(history->newest_bin - bin) < HISTORY_BINS;

	return is_kept ? history->bin[bin % HISTORY_BINS] : (struct bin){ 0 };
}

static inline void totals_add(struct totals *totals, struct bin bin)
{
	totals->n_bins++;
	totals->count += bin.count;
	totals->quality_sum += bin.quality_sum;
	totals->n_high += bin.n_high;
	totals->peak = bin.peak > totals->peak ? bin.peak : totals->peak;
}

static inline double totals_rate(const struct totals *totals)
{
	return totals->n_bins > 0 ? totals->count / (totals->n_bins * BIN_S) : 0;
}

static inline double totals_mean(const struct totals *totals)
{
	return totals->count > 0 ? totals->quality_sum / totals->count : 0;
}

/* From one bin up to another, which is left out. */
struct totals history_totals(const struct history *history, int64_t first_bin, int64_t end_bin);

/* The note of the highest peak since that time; else the latest before it; else NULL. */
const struct peak_note *history_note(const struct history *history, int64_t from_ns);
