#include "server/commands/midi_target.h"

#include "base/words.h"
#include "engine/midi.h"
#include "osc/pattern.h"
#include "patch/preset/bindings_edit.h"
#include "server/commands/osc_dispatch.h"
#include "server/control/control_units.h"

#include <errno.h>

static int count_choices(const struct control_place *place)
{
	const char *const *names = control_choices(place);
	int n = 0;

	while (names && names[n])
		n++;
	return names ? n : place->controls->n_slots_used;
}

static void describe(const struct control_place *place, void *context)
{
	struct midi_target *target = context;
	const struct control *control = place->control;

	snprintf(target->address, sizeof(target->address), "%s", place->address);
	target->form = control->write ? control->form : CONTROL_LABEL;
	target->value = control->read ? control->read(place).number : 0;
	target->n_choices = control->form == CONTROL_CHOOSER ? MAX(count_choices(place), 1) : 0;
}

/* Decibels have no range that a knob could cover evenly. */
static void find_fader(struct midi_target *target, struct control_state *controls)
{
	char fader[sizeof(target->address) + sizeof("gain")];

	snprintf(fader, sizeof(fader), "%.*sgain", (int)(basename(target->address) - target->address),
	         target->address);
	control_walk(controls, text_of(fader), describe, target);
}

int midi_target_find(struct midi_target *target, struct control_state *controls, struct text address,
                     struct problem *problem)
{
	const int error = binding_check_address(address, problem);

	*target = (struct midi_target){ .form = CONTROL_TRIGGER };
	if (error)
		return error;
	text_copy(target->address, address);
	target->is_command = osc_is_button(target->address);
	if (target->is_command)
		return 0;
	if (osc_has_wildcard(address))
		return problem_set(problem, -EINVAL, "a binding takes one control, and \"%.*s\" is a pattern",
		                   WORD_QUOTED(address));
	*target->address = '\0';
	control_walk(controls, address, describe, target);
	if (!*target->address)
		return problem_set(problem, -ENOENT, "no control has the address %.*s", WORD_QUOTED(address));
	if (target->form == CONTROL_DECIBELS)
		find_fader(target, controls);
	if (target->form != CONTROL_FADER && target->form != CONTROL_SWITCH &&
	    target->form != CONTROL_CHOOSER && target->form != CONTROL_TRIGGER)
		return problem_set(problem, -EPERM, "%s cannot be set by a number", target->address);
	return 0;
}

int midi_target_set(const char *address, float value, struct osc_request request)
{
	struct osc_message message = { address, "f", 1, lo_message_new() };

	request.message = &message;

	const int error = !message.message || lo_message_add_float(message.message, value)
	                          ? problem_set(request.problem, -ENOMEM, "out of memory")
	                          : osc_dispatch(&request);

	osc_message_release(&message);
	return error;
}
