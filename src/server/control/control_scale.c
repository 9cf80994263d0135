/* A switch for each note above the root, with which a controller makes a scale of its own. */
#include "server/control/control.h"

#include "patch/preset/tuning.h"

enum { N_NOTES = 11 };

static int *scale_of(const struct control_place *place)
{
	return &place->controls->state->preset->master.scale;
}

static struct control_value read_note(const struct control_place *place)
{
	return control_number((float)(tuning_scale_mask(*scale_of(place)) >> (place->member + 1) & 1));
}

static int write_note(const struct control_place *place, struct control_value value, struct problem *problem)
{
	const unsigned bit = 2U << place->member;
	const unsigned others = tuning_scale_mask(*scale_of(place)) & ~bit;

	(void)problem;
	*scale_of(place) = tuning_scale_of_mask(value.number != 0 ? others | bit : others);
	return 0;
}

static const char *note_number(const struct control_state *controls, int member,
                               char scratch[CONTROL_TEXT_SIZE])
{
	(void)controls;
	snprintf(scratch, CONTROL_TEXT_SIZE, "%d", member + 1);
	return scratch;
}

static const struct control per_note[] = { { "on", CONTROL_SWITCH, read_note, write_note, true, 0 } };

const struct control_group scale_controls = { "scale", N_NOTES, note_number, per_note, COUNT_OF(per_note) };
