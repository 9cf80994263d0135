/* Loading and saving while events play. All are [control], and return 0 or -errno having changed nothing. */
#pragma once

#include "server/console.h"

/* Makes that name or path the current preset, without loading it. */
void console_note_preset(struct console *console, const char *name_or_path);

/* By a name that may be anybody's: only a preset of the user's or an installed one can be reached. */
int console_load(struct console *console, struct text name, struct problem *problem);
int console_save(struct console *console, struct text name, struct problem *problem);

/* Reads the current preset again, and adds those PATTERN=EFFECT rules. */
int console_reload(struct console *console, const char *const *maps, size_t n_maps, struct problem *problem);
