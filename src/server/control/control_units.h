/* Controls in the units that people use: "440Hz" for a place on a fader, and back. All are [control]. */
#pragma once

#include "server/control/control.h"

/* For a fader or a level. Fills number as that control takes it. Returns 0 or -errno. */
int control_parse_quantity(const struct control_place *place, struct text text, double *number,
                           struct problem *problem);

/* A chooser's names, which end with NULL; or NULL if it chooses among the effects. */
const char *const *control_choices(const struct control_place *place);

/* For a control that can be read: "440 Hz", "on", "dorian". It may be made in text. */
const char *control_describe(const struct control_place *place, char text[CONTROL_TEXT_SIZE]);
