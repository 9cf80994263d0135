/* MIDI learn, beyond its commands in osc_request.h. All are [control]. */
#pragma once

#include "server/commands/osc_request.h"

/* Call it for each OSC message that has been obeyed: learning may be waiting for a control to be touched. */
void osc_midi_note_touch(struct control_state *controls, const char *address);

/* Whether learning waits with an address that suits the source; and binding it to that. */
bool osc_midi_would_learn(const struct midi_learn *learn, struct binding_source source);
void osc_midi_learn_source(struct control_state *controls, struct binding_source source);

/* Gives up learning that has waited too long. */
void osc_midi_expire(struct control_state *controls, int64_t now_ns);
