/* When a preset that has been read takes over: at once, on the next bar or at a time tag. All are [control].
 */
#pragma once

#include "server/control/control_state.h"

/* Takes over the loader's preset, in place of any that waits for its bar, and answers the load request. One
 * with a time tag is answered only once it plays, and keeps the loader busy, so that its bundle stays in
 * order. */
void preset_change_begin(struct control_state *controls);

/* Plays the preset that waits, if its time has come. Returns whether it still keeps the loader busy. */
bool preset_change_tend(struct control_state *controls);
