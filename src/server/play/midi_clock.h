/* Follows MIDI clock: 24 pulses to a quarter note, with start, stop, continue and song position. */
#pragma once

#include "engine/beat_clock.h"

#include <stddef.h>
#include <stdint.h>

/* Starts as zeros, and running: a sender may have started before it was connected. */
struct midi_clock {
	bool is_stopped;
	bool has_position; /* whether the latest pulse was a part of the song */
	bool has_news;
	int64_t next_pulse; /* of the song */

	/* A straight line through the latest pulses. */
	int n_fitted;
	double frame, interval; /* of the latest, smoothed */
	double jitter;          /* how far from it they usually are */
	double last_frame;      /* as it came */
	double last_outlier;    /* how far out the latest was, if it was too far; or 0 */
};

/* [process] Takes any message, with its frame, and ignores those that are not about time. */
void midi_clock_take(struct midi_clock *midi, int64_t frame, const uint8_t *bytes, size_t size,
                     unsigned sample_rate);

/* [process] Sets the clock by the pulses that have come since the last call, if any. While the sender is
 * stopped it gets only their tempo, from that frame on. */
void midi_clock_steer(struct midi_clock *midi, struct beat_clock *clock, double quarters_per_bar,
                      int64_t frame, int64_t latency_frames);
