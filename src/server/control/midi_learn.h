/* What MIDI learn is waiting for. Only the control thread uses it. */
#pragma once

#include "patch/preset/bindings.h"

#include <stdbool.h>

/* Starts as zeros. */
struct midi_learn {
	enum learn_touch { TOUCH_IGNORED, TOUCH_LEARNS, TOUCH_FORGETS } touch; /* of a control, by OSC */
	char address[BINDING_ADDRESS_MAX + 1];                                 /* to bind next, or empty */
	bool is_fader;
	int64_t until_ns;
	char status[BINDING_ADDRESS_MAX + 64]; /* for /midi/status */
};

static inline bool midi_learn_is_waiting(const struct midi_learn *learn)
{
	return learn->touch != TOUCH_IGNORED || *learn->address;
}
