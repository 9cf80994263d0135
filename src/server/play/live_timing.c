#include "server/play/live_timing.h"

#include <math.h>

/* For the control thread to wake and do its work. */
#define MARGIN_NS (30 * NS_PER_MS)

static int64_t frames_to_ns(const struct live_engine *live, int64_t n_frames)
{
	return llround((double)n_frames * NS_PER_S / live->sample_rate);
}

/* When the engine's frame 0 left the ports, by JACK's reckoning: a period's first frame is when it begins. */
static int64_t start_ns(const struct live_engine *live)
{
	return live->origin_ns + AUDIO_CLOCK_LEAD_NS + frames_to_ns(live, ENGINE_LATENCY_FRAMES);
}

static bool is_timed(const struct live_engine *live)
{
	return live_engine_is_live(live) && live->period_frames;
}

int64_t live_timing_lead_ns(const struct live_engine *live)
{
	if (!is_timed(live))
		return 0;
	return frames_to_ns(live, live->period_frames + ENGINE_LATENCY_FRAMES + BLOCK_FRAMES) + MARGIN_NS;
}

int64_t live_timing_frame_at(const struct live_engine *live, int64_t ns)
{
	return is_timed(live) ? llround((double)(ns - start_ns(live)) * live->sample_rate / NS_PER_S) : 0;
}

bool live_timing_is_bar_near(const struct live_engine *live, int64_t now_ns, int64_t *frame)
{
	*frame = is_timed(live) ? live->next_bar_frame : 0;
	if (!is_timed(live))
		return true;

	const int64_t spare_ns = start_ns(live) + frames_to_ns(live, *frame) - now_ns -
	                         (live_timing_lead_ns(live) - MARGIN_NS);

	return *frame && spare_ns > 0 && spare_ns <= MARGIN_NS;
}

void live_timing_set(struct live_engine *live, const struct preset *preset, struct live_timing timing)
{
	live_engine_follow(live, preset);
	live->timing = timing;
}
