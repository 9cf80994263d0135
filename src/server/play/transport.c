#include "server/play/transport.h"

#include "base/macros.h"

/* A whole tick is many frames. The best guess within it is where the clock has got to by itself; or after a
 * jump, where a song of one tempo would be. Each report narrows the guess down. */
static double refine(const struct transport_report *report, double reckoned_bars, bool has_jumped)
{
	const double most = report->bars + report->doubt_bars;
	const double steady = (double)report->frame * report->bars_per_frame;
	const double slack = report->bars_per_frame / 2;

	if (!has_jumped && reckoned_bars > report->bars - report->doubt_bars &&
	    reckoned_bars < most + report->doubt_bars)
		return CLAMP(reckoned_bars, report->bars, most);
	return steady > report->bars - slack && steady < most + slack ? steady : report->bars;
}

void transport_steer(struct transport *transport, struct beat_clock *clock, const struct tempo_setting *tempo,
                     int64_t frame, int64_t n_frames, unsigned sample_rate)
{
	const struct transport_report *report = &transport->report;
	const bool has_jumped = !transport->was_rolling || report->frame != transport->expected_frame;

	transport->was_rolling = report->state == TRANSPORT_ROLLING;
	transport->expected_frame = report->frame + n_frames;
	transport->n_starting_frames =
		report->state == TRANSPORT_STARTING ? transport->n_starting_frames + n_frames : 0;
	/* A client that is slow to get ready must not silence the events for long. */
	clock->is_waiting = transport->n_starting_frames && transport->n_starting_frames <= sample_rate;
	clock->is_led = report->state == TRANSPORT_ROLLING;
	if (report->state != TRANSPORT_ROLLING)
		return;
	if (report->has_master) {
		clock->bars = refine(report, beat_clock_bars_at(clock, (double)frame), has_jumped);
		clock->bars_per_frame = report->bars_per_frame;
		clock->quarters_per_bar = report->quarters_per_bar;
	} else {
		clock->bars_per_frame = tempo_bars_per_frame(tempo, sample_rate);
		clock->bars = (double)report->frame * clock->bars_per_frame;
		clock->quarters_per_bar = tempo->beats;
	}
	clock->frame = (double)frame;
}
