/* Where each frame is in the music. It runs on at its tempo until it is told otherwise. All are [process]. */
#pragma once

#include "engine/tempo.h"

#include <stdbool.h>

/* Frames are the engine's, and bars count from 0. */
struct beat_clock {
	double frame, bars; /* one point on the way */
	double bars_per_frame;
	double quarters_per_bar;
	bool is_led;     /* by a transport or a MIDI clock */
	bool is_waiting; /* for a transport that is about to roll: no line of a grid comes meanwhile */
};

static inline double beat_clock_bars_at(const struct beat_clock *clock, double frame)
{
	return clock->bars + (frame - clock->frame) * clock->bars_per_frame;
}

static inline double beat_clock_frame_at(const struct beat_clock *clock, double bars)
{
	return clock->frame + (bars - clock->bars) / clock->bars_per_frame;
}

static inline double tempo_bars_per_frame(const struct tempo_setting *tempo, unsigned sample_rate)
{
	return tempo->bpm / (60.0 * sample_rate * tempo->beats);
}

/* Goes on from that frame at another tempo, as many beats into the bar as it was. */
void beat_clock_set_tempo(struct beat_clock *clock, const struct tempo_setting *tempo, double frame,
                          unsigned sample_rate);

/* The first line of a grid at or after a position, in bars. Every bar begins with a line. */
double beat_clock_next_line(const struct beat_clock *clock, struct grid_setting grid, double bars);
