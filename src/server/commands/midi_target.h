/* What an address is to a knob, and setting it as an OSC message would. All are [control]. */
#pragma once

#include "server/commands/osc_request.h"

struct midi_target {
	char address[BINDING_ADDRESS_MAX + 1]; /* as the server spells it; a level's is that of its fader */
	enum control_form form;                /* a fader, switch, chooser or trigger */
	bool is_command;                       /* a trigger such as /preset/load/NAME, which may be slow */
	float value;
	int n_choices;
};

/* Returns 0, or -errno if MIDI cannot move it. */
int midi_target_find(struct midi_target *target, struct control_state *controls, struct text address,
                     struct problem *problem);

/* The request lacks only a message. Returns 0 or -errno. */
int midi_target_set(const char *address, float value, struct osc_request request);
