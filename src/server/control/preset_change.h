/* When a preset that has been read takes over: at once, on the next bar or at a time tag. All are [control].
 */
#pragma once

#include "server/control/control_state.h"

/* Call it often. Once the loader is done and the time has come, it plays the preset and calls back. */
void preset_change_tend(struct control_state *controls);
