/* Loading and saving while events play. All are [control], and return 0 or -errno having changed nothing. */
#pragma once

#include "server/control/control_state.h"

/* Makes that name or path the current preset, without loading it. */
void live_presets_set_current(struct control_state *controls, const char *name_or_path);

/* By a name that may be anybody's: only a preset of the user's or an installed one can be reached. */
int live_presets_save(struct control_state *controls, struct text name, struct problem *problem);
int live_presets_load(struct control_state *controls, struct text name, struct load_callback done,
                      struct problem *problem);

/* Reads the current preset again, and adds those PATTERN=EFFECT rules. */
int live_presets_reload(struct control_state *controls, const char *const *maps, size_t n_maps,
                        struct load_callback done, struct problem *problem);

/* Those two only start the loader, which must be idle. preset_change_tend() does the rest. */

/* Plays a preset that has been read. With a timing of NULL it only adds the new effects, unused. */
int live_presets_play(struct control_state *controls, const struct preset *loaded,
                      const struct load_request *load, const struct live_timing *timing,
                      struct problem *problem);
