/* Whether the latest bins of a series have left the level that it had, by more than chance and its own
 * unevenness explain, and by enough to matter. */
#pragma once

#include "insight/history.h"
#include "insight/spread.h"

/* How much neighbouring blocks of bins differ, for each event in them. Starts as zeros. */
struct unevenness {
	double variance;
	uint32_t n_pairs;
	double largest[2]; /* left out: a step that is still to be found makes them */
};

/* The bins since a series' rate, or its quality, last shifted. */
struct segment {
	int64_t first_bin;
	struct totals totals;
	struct unevenness brief, lasting; /* these outlive a shift */
};

struct shift_search {
	const struct history *history;
	const struct segment *segment;
	int64_t end_bin;
	int smear;       /* how many bins one run covers */
	int back;        /* 1 or -1 if a shift that way would end a change, and so may be smaller; else 0 */
	bool is_of_tail; /* that change is */
	bool has_spans;
	bool has_tail; /* the high events can be compared with those before */
};

struct shift {
	int64_t bin; /* the first at the new level */
	struct totals before, after;
	int direction; /* 1 or -1 */
	bool is_of_tail;
};

/* Takes in the bin before end_bin. */
void segment_advance(struct segment *segment, const struct history *history, int64_t end_bin, int smear,
                     bool is_of_rate);
void segment_restart(struct segment *segment, const struct history *history, int64_t first_bin,
                     int64_t end_bin);

bool shift_find_rate(const struct shift_search *search, struct shift *shift);
bool shift_find_quality(const struct shift_search *search, const struct spread *spread, enum unit unit,
                        struct shift *shift);

/* Whether so many events, or so few, cannot be that rate by chance. */
bool shift_is_surely_not(const struct totals *totals, double rate);

/* The least lasting step of quality that matters. */
double shift_quality_step_min(enum unit unit);
