#include "server/play/midi_out.h"

/* A new connection carries nothing until the next period, and a listener may be a period behind. */
enum { PERIODS_TO_REACH_LISTENER = 2 };

void midi_out_open(struct midi_out *midi, unsigned sample_rate)
{
	for (struct midi_note note; ring_read(&midi->notes, &note);)
		continue;
	midi_schedule_restart(&midi->schedule, midi->frame_reached, sample_rate);
	midi->frame_reached = 0;
	midi->n_stopped_periods = 0;
	midi->has_notes = false;
	midi->has_new_listener = true;
	midi->has_new_controls = true;
	midi->is_open = true;
}

void midi_out_close(struct midi_out *midi)
{
	midi->is_open = false;
}

bool midi_out_is_stopped(const struct midi_out *midi)
{
	return midi->n_stopped_periods > PERIODS_TO_REACH_LISTENER;
}

void midi_out_control(struct midi_out *midi, const uint8_t value[MIDI_KEYS])
{
	for (unsigned key = 0; key < MIDI_KEYS; key++) {
		if (atomic_load_explicit(&midi->controller[key], memory_order_relaxed) != value[key]) {
			midi->controller[key] = value[key];
			midi->has_new_controls = true;
		}
	}
}

void midi_out_add(struct midi_out *midi, const struct midi_note *note)
{
	if (midi->is_open)
		ring_write(&midi->notes, note);
}

bool midi_out_is_idle(const struct midi_out *midi)
{
	return !midi->is_open || (!ring_length(&midi->notes) && !midi->has_notes);
}

static void stop_all(struct midi_out *midi, const struct midi_period *period)
{
	midi_schedule_stop_all(&midi->schedule, period);

	const bool is_done = !midi_schedule_has_notes(&midi->schedule) && !midi->schedule.has_controls;

	midi->n_stopped_periods = is_done ? midi->n_stopped_periods + 1 : 0;
	midi->has_new_controls = true;
}

static void play(struct midi_out *midi, const struct midi_period *period)
{
	midi->n_stopped_periods = 0;
	if (atomic_exchange(&midi->has_new_listener, false))
		midi_schedule_connect(&midi->schedule,
		                      period->start_frame +
		                              (int64_t)PERIODS_TO_REACH_LISTENER * period->n_frames);
	if (atomic_exchange(&midi->has_new_controls, false))
		for (unsigned key = 0; key < MIDI_KEYS; key++)
			midi_schedule_control(&midi->schedule, key, midi->controller[key]);
	midi_schedule_play(&midi->schedule, period);
}

void midi_out_play(struct midi_out *midi, const struct midi_period *period, bool is_live)
{
	if (atomic_exchange(&midi->has_lost_listener, false))
		midi_schedule_disconnect(&midi->schedule, period->start_frame);
	if (is_live && midi->is_open) {
		play(midi, period);
	} else {
		/* Hardware is not served while JACK freewheels, so it is as good as cut off until that ends.
		 */
		midi_schedule_disconnect(&midi->schedule, period->start_frame);
		midi->has_new_listener = true;
		stop_all(midi, period);
	}
	midi->frame_reached = period->start_frame + period->n_frames;
	midi->has_notes = midi_schedule_has_notes(&midi->schedule);
}
