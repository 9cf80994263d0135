/* Adds a sample effect while the server runs, or gives one another file. All are [control]. */
#pragma once

#include "server/control/control_state.h"

/* file is an absolute path, or starts from the user's presets folder. Returns 0, after which done hears the
 * outcome, or -errno. */
int live_samples_load(struct control_state *controls, struct text effect, struct text file,
                      struct load_callback done, struct problem *problem);

/* Takes over the sample that the loader has read. Returns 0, or -errno having changed nothing. */
int live_samples_finish(struct control_state *controls, struct problem *problem);
