#include "server/output/jack_transport.h"

#include <jack/transport.h>
#include <math.h>
#include <string.h>

static bool is_within(double value, double least, double most)
{
	return value >= least && value <= most;
}

/* A master is any program, and may leave a field as zero. */
static bool has_sound_position(const jack_position_t *position)
{
	return (position->valid & JackPositionBBT) && is_within(position->beats_per_minute, 1, 10000) &&
	       is_within(position->beats_per_bar, 0.25, 1000) && is_within(position->beat_type, 1, 128) &&
	       is_within(position->ticks_per_beat, 1, 1e12);
}

/* PipeWire turns a master's ticks into beats and back, and rounds down again. */
int jack_transport_doubt_ticks(void)
{
	return strstr(jack_get_version_string(), "PipeWire") ? 2 : 1;
}

struct transport_report jack_transport_read(const jack_client_t *client, unsigned sample_rate,
                                            int doubt_ticks)
{
	jack_position_t position = { 0 };
	const jack_transport_state_t state = jack_transport_query(client, &position);
	struct transport_report report = {
		.state = state == JackTransportStopped   ? TRANSPORT_STOPPED
		         : state == JackTransportRolling ? TRANSPORT_ROLLING
		                                         : TRANSPORT_STARTING,
		.frame = position.frame,
		.has_master = has_sound_position(&position),
	};

	if (!report.has_master)
		return report;

	const double beats_per_bar = position.beats_per_bar;
	double tick = position.tick;

	report.doubt_bars = doubt_ticks / (position.ticks_per_beat * beats_per_bar);
#ifdef JACK_TICK_DOUBLE
	if ((position.valid & JackTickDouble) && fabs(position.tick_double - tick) <= 1) {
		tick = position.tick_double;
		report.doubt_bars = 0;
	}
#endif
	report.bars_per_frame = position.beats_per_minute / (60.0 * sample_rate * beats_per_bar);
	report.quarters_per_bar = beats_per_bar * 4 / position.beat_type;
	report.bars =
		position.bar - 1.0 + (position.beat - 1.0 + tick / position.ticks_per_beat) / beats_per_bar;
	if (position.valid & JackBBTFrameOffset)
		report.bars += position.bbt_offset * report.bars_per_frame;
	return report;
}
