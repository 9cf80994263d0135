#include "server/play/midi_clock.h"

#include "base/macros.h"

#include <math.h>

enum { SONG_POSITION = 0xF2, PULSE = 0xF8, START = 0xFA, CONTINUE = 0xFB, STOP = 0xFC };
enum { PULSES_PER_QUARTER = 24, PULSES_PER_SIXTEENTH = 6 };

/* The line remembers about a bar, and has seen enough to judge a pulse after a third of a beat. */
enum { FITTED_MAX = 96, FITTED_TO_JUDGE = 8 };

/* From 5 to 1,000 quarter notes a minute. */
#define INTERVAL_MAX_S 0.5
#define INTERVAL_MIN_S 0.0025

static void start_line(struct midi_clock *midi, double frame)
{
	midi->n_fitted = 1;
	midi->frame = frame;
	midi->last_outlier = 0;
}

/* Least squares, one point at a time. */
static void fit(struct midi_clock *midi, double error)
{
	const int n = midi->n_fitted = MIN(midi->n_fitted + 1, FITTED_MAX);

	midi->frame += midi->interval + error * 2 * (2 * n - 1) / (n * (n + 1));
	midi->interval += error * 6 / (n * (n + 1));
	if (n > 2)
		midi->jitter += (fabs(error) - midi->jitter) / MIN(n - 2, PULSES_PER_QUARTER);
	midi->last_outlier = 0;
}

static void smooth(struct midi_clock *midi, double frame, unsigned sample_rate)
{
	const double error = frame - (midi->frame + midi->interval);
	const double limit = 4 * midi->jitter + 2;

	if (!midi->n_fitted || frame - midi->last_frame > INTERVAL_MAX_S * sample_rate) {
		start_line(midi, frame);
	} else if (midi->n_fitted < FITTED_TO_JUDGE || fabs(error) <= limit) {
		fit(midi, error);
	} else if (error * midi->last_outlier > 0) {
		/* One pulse may be late, but two in a row are a new tempo. */
		start_line(midi, midi->last_frame);
		fit(midi, frame - (midi->frame + midi->interval));
	} else {
		fit(midi, copysign(limit, error));
		midi->last_outlier = error;
	}
	midi->interval = CLAMP(midi->interval, INTERVAL_MIN_S * sample_rate, INTERVAL_MAX_S * sample_rate);
	midi->last_frame = frame;
}

void midi_clock_take(struct midi_clock *midi, int64_t frame, const uint8_t *bytes, size_t size,
                     unsigned sample_rate)
{
	switch (size ? bytes[0] : 0) {
	case PULSE:
		smooth(midi, (double)frame, sample_rate);
		midi->has_news = true;
		midi->has_position = !midi->is_stopped;
		midi->next_pulse += !midi->is_stopped;
		break;
	case START:
		midi->next_pulse = 0;
		midi->is_stopped = midi->has_position = false;
		break;
	case CONTINUE:
	case STOP:
		midi->is_stopped = bytes[0] == STOP;
		break;
	case SONG_POSITION:
		if (size == 3) {
			midi->next_pulse =
				(int64_t)((bytes[2] & 0x7F) << 7 | (bytes[1] & 0x7F)) * PULSES_PER_SIXTEENTH;
			midi->has_position = false;
		}
		break;
	default:
		break;
	}
}

void midi_clock_steer(struct midi_clock *midi, struct beat_clock *clock, double quarters_per_bar,
                      int64_t frame, int64_t latency_frames)
{
	const double pulses_per_bar = PULSES_PER_QUARTER * quarters_per_bar;

	if (!midi->has_news)
		return;
	midi->has_news = false;
	clock->bars = midi->has_position ? (double)(midi->next_pulse - 1) / pulses_per_bar
	                                 : beat_clock_bars_at(clock, (double)frame);
	clock->frame = midi->has_position ? midi->frame - (double)latency_frames : (double)frame;
	if (midi->n_fitted > 1) {
		clock->is_led = true;
		clock->bars_per_frame = 1 / (midi->interval * pulses_per_bar);
		clock->quarters_per_bar = quarters_per_bar;
	}
}
