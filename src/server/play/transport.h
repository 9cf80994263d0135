/* Follows JACK's transport. No JACK: it is told what the transport says. */
#pragma once

#include "engine/beat_clock.h"

#include <stdint.h>

enum transport_state { TRANSPORT_STOPPED, TRANSPORT_STARTING, TRANSPORT_ROLLING };

/* Starts as zeros. */
struct transport {
	/* For the start of this period, from whoever calls process_period(). */
	struct transport_report {
		enum transport_state state;
		int64_t frame;
		bool has_master; /* which gives the rest */
		double bars;
		double doubt_bars; /* how much further it may be, since most masters give whole ticks */
		double bars_per_frame, quarters_per_bar;
	} report;

	int64_t expected_frame; /* if it was rolling, and goes on */
	int64_t n_starting_frames;
	bool was_rolling;
};

/* [process] Sets the clock, for a period whose first frame is that one of the engine's. */
void transport_steer(struct transport *transport, struct beat_clock *clock, const struct tempo_setting *tempo,
                     int64_t frame, int64_t n_frames, unsigned sample_rate);
