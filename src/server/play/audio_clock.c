#include "server/play/audio_clock.h"

#include "base/clock.h"
#include "base/macros.h"

#include <math.h>

#define LEAD_NS ((double)AUDIO_CLOCK_LEAD_NS)
#define DEADBAND_NS 0.4e6
/* An error that slewing would take too long over. */
#define STEP_NS 2e6
#define SLEW_TIME_NS 5e9
#define WINDOW_NS (NS_PER_S / 2)
#define OUTAGE_NS (NS_PER_S / 10)

enum { WINDOW_WAKES_MIN = 16 };

static void open_window(struct audio_clock *clock, int64_t audio_ns)
{
	clock->window.start_audio_ns = audio_ns;
	clock->window.follows_xrun = false;
	clock->window.n_wakes = 0;
	clock->window.least_lead_ns = INFINITY;
}

static void step(struct audio_clock *clock, double error_ns)
{
	clock->origin_ns += error_ns;
	clock->slew = 0;
	clock->is_set = true;
}

static void close_window(struct audio_clock *clock)
{
	const double error_ns = clock->window.least_lead_ns - LEAD_NS;

	if (fabs(error_ns) > STEP_NS)
		step(clock, error_ns);
	else
		clock->slew = (error_ns - CLAMP(error_ns, -DEADBAND_NS, DEADBAND_NS)) / SLEW_TIME_NS;
}

void audio_clock_count_xruns(struct audio_clock *clock, uint64_t n_xruns)
{
	/* Starting afresh for each of a stream of xruns would never close a window. */
	if (n_xruns == clock->n_xruns || clock->window.follows_xrun)
		return;
	clock->n_xruns = n_xruns;
	open_window(clock, clock->last_audio_ns);
	clock->window.follows_xrun = true;
}

int64_t audio_clock_update(struct audio_clock *clock, int64_t now_ns, int64_t audio_ns, int64_t period_ns)
{
	clock->origin_ns += clock->slew * (double)(audio_ns - clock->last_audio_ns);
	clock->last_audio_ns = audio_ns;

	const double lead_ns = (double)(now_ns - audio_ns) - clock->origin_ns;

	if (!clock->is_set || lead_ns < LEAD_NS - STEP_NS || lead_ns > (double)(OUTAGE_NS + period_ns)) {
		step(clock, lead_ns - LEAD_NS);
		open_window(clock, audio_ns);
		return (int64_t)clock->origin_ns;
	}
	clock->window.least_lead_ns = MIN(clock->window.least_lead_ns, lead_ns);
	if (++clock->window.n_wakes >= WINDOW_WAKES_MIN &&
	    (clock->window.follows_xrun || audio_ns - clock->window.start_audio_ns >= WINDOW_NS)) {
		close_window(clock);
		open_window(clock, audio_ns);
	}
	return (int64_t)clock->origin_ns;
}
