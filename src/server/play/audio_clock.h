/* Ties the audio's frames to the monotonic clock, from the times at which the process callback wakes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A wake can be late but never early, so the earliest of a window shows where the audio is. The origin is
 * kept this far before that, because the engine works up to a block ahead. */
enum { AUDIO_CLOCK_LEAD_NS = 1000000 };

/* Starts as zeros. */
struct audio_clock {
	bool is_set;
	double origin_ns; /* the monotonic time of frame 0 */
	double slew;      /* how fast the origin moves, in ns per ns */
	int64_t last_audio_ns;
	uint64_t n_xruns; /* that have been looked into */
	struct {
		bool follows_xrun;
		int64_t start_audio_ns;
		unsigned n_wakes;
		double least_lead_ns;
	} window;
};

/* [process] The callback for the audio from audio_ns on has woken at now_ns. Returns the origin, which stays
 * put under jitter, follows drift, and jumps when audio was lost or has run ahead. */
int64_t audio_clock_update(struct audio_clock *clock, int64_t now_ns, int64_t audio_ns, int64_t period_ns);

/* [process] Before that, with the count of xruns so far. After a new one it looks for lost audio at once, so
 * that the jump comes with the xrun, and not as a second glitch later on. */
void audio_clock_count_xruns(struct audio_clock *clock, uint64_t n_xruns);
