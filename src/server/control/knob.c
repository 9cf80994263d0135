#include "server/control/knob.h"

#include "base/macros.h"

float knob_position_of(unsigned value, unsigned top)
{
	const unsigned middle = (top + 1) / 2;

	if (value <= middle)
		return 0.5F * (float)value / (float)middle;
	return 0.5F + 0.5F * (float)(value - middle) / (float)(top - middle);
}

static void go_to(struct knob *knob, float position)
{
	if (!knob->has_moved)
		knob->low = knob->high = knob->has_position ? knob->position : position;
	knob->low = MIN(knob->low, position);
	knob->high = MAX(knob->high, position);
	knob->position = position;
	knob->has_position = knob->has_moved = true;
}

void knob_move(struct knob *knob, float position)
{
	const bool is_on = position >= 0.5F;

	if (!knob->has_position || position == knob->position || is_on != (knob->position >= 0.5F)) {
		knob->has_crossed = true;
		knob->n_presses += is_on;
	}
	go_to(knob, position);
}

void knob_press(struct knob *knob, float position)
{
	knob->n_presses++;
	go_to(knob, position);
}

bool knob_takes_over(struct knob *knob, float value, float tolerance)
{
	if (!knob->is_in_control || value != knob->left_at)
		knob->is_in_control = value >= knob->low - tolerance && value <= knob->high + tolerance;
	return knob->is_in_control;
}

void knob_settle(struct knob *knob)
{
	knob->has_moved = knob->has_crossed = false;
	knob->n_presses = 0;
}
