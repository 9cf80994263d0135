#include "engine/beat_clock.h"

#include <math.h>

static const int lines_per_whole_note[N_GRIDS] = {
	[GRID_4] = 4,   [GRID_4T] = 6,   [GRID_8] = 8,   [GRID_8T] = 12,
	[GRID_16] = 16, [GRID_16T] = 24, [GRID_32] = 32, [GRID_32T] = 48,
};

void beat_clock_set_tempo(struct beat_clock *clock, const struct tempo_setting *tempo, double frame,
                          unsigned sample_rate)
{
	const double bars = beat_clock_bars_at(clock, frame);
	const double quarters = (bars - floor(bars)) * clock->quarters_per_bar;

	*clock = (struct beat_clock){
		.frame = frame,
		.bars = floor(bars) + quarters / tempo->beats,
		.bars_per_frame = tempo_bars_per_frame(tempo, sample_rate),
		.quarters_per_bar = tempo->beats,
	};
}

double beat_clock_next_line(const struct beat_clock *clock, struct grid_setting grid, double bars)
{
	const int n_lines = lines_per_whole_note[grid.division];
	const double step = 4 / (n_lines * clock->quarters_per_bar);
	/* Triplets do not come in pairs. */
	const double swing = n_lines % 3 ? grid.swing / 2 : 0;
	const double bar = floor(bars);
	const double pair = 2 * floor((bars - bar) / (2 * step));
	const double steps[] = { pair, pair + 1 + swing, pair + 2, pair + 3 + swing };

	/* The margin keeps the bar's end from counting as a line beside the next bar's start. */
	for (int i = 0; i < 4 && steps[i] * step < 1 - 1e-6; i++)
		if (bar + steps[i] * step >= bars)
			return bar + steps[i] * step;
	return bar + 1;
}
