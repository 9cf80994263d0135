/* What one MIDI source has done since it was last obeyed, and soft takeover. No clock, and no controls. */
#pragma once

#include <stdbool.h>

/* Starts as zeros. Positions run from 0 to 1. */
struct knob {
	bool has_position;
	float position;
	bool has_moved;
	float low, high;    /* all that it has passed over */
	unsigned n_presses; /* of a key, or of a controller that is a button */
	bool has_crossed;   /* the middle, or has repeated itself as a button does */

	bool is_in_control;
	float left_at; /* the control's value after this knob last set it */
};

/* From MIDI's 0 to top, with an exact middle for pan. */
float knob_position_of(unsigned value, unsigned top);

void knob_move(struct knob *knob, float position);
void knob_press(struct knob *knob, float position);

/* Whether it may set a control that has this value: it has reached it, and nothing has moved it since. */
bool knob_takes_over(struct knob *knob, float value, float tolerance);

/* Forgets what it has done, but not where it is. */
void knob_settle(struct knob *knob);
