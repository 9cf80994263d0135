/* The caption that guides MIDI learn from a controller. */
#include "server/control/control.h"

static struct control_value read_status(const struct control_place *place)
{
	return control_label(place->controls->learn.status);
}

static const struct control midi[] = { { .name = "status", .form = CONTROL_LABEL, .read = read_status } };

const struct control_group midi_controls = { "midi", 1, NULL, midi, COUNT_OF(midi) };
