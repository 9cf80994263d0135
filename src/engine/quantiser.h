/* Holds back the events of effects that have a grid, and strikes them together on its next line. It works on
 * what the schedule has dealt, so a line is placed at the last moment, and the cost is for each voice and not
 * for each event. All are [process]. */
#pragma once

#include "engine/beat_clock.h"
#include "engine/capacity.h"
#include "engine/grid_lines.h"
#include "engine/voice.h"

/* Starts as zeros. */
struct quantiser {
	struct grid_setting grid[EFFECTS_MAX];
	double reached_bars; /* the lines before this have been played */
	bool is_holding;     /* events, or a dense run */
	struct held_events {
		double count, quality_sum;
		float peak;
		uint64_t density; /* the voice's, while it is hidden from its bank */
	} held[VOICES_MAX];
	struct grid_lines lines;
};

void quantiser_set_grid(struct quantiser *quantiser, unsigned effect, struct grid_setting grid);

static inline bool quantiser_is_active(const struct quantiser *quantiser)
{
	return quantiser->lines.quantised || quantiser->is_holding;
}

/* Before the voices render the block that starts at that frame. Returns whether any may now need a bank. */
bool quantiser_begin_block(struct quantiser *quantiser, const struct beat_clock *clock, int64_t frame,
                           struct voice *voices, size_t n_voices);

/* After they have. */
void quantiser_end_block(struct quantiser *quantiser, struct voice *voices, size_t n_voices);
