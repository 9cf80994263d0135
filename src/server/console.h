/* What the control thread commands. */
#pragma once

#include "server/desk.h"
#include "server/jack_output.h"
#include "server/meters.h"
#include "server/strip_watch.h"

#include <limits.h>

struct console {
	struct desk *desk;
	struct jack_output *jack;       /* NULL while playing into a file */
	char preset_name[NAME_MAX + 1]; /* of the one last loaded or saved */
	char preset_origin[PATH_MAX];   /* its name or path, for reloading */
	struct meters meters;
	struct strip_watch strips;
	int n_slots_used; /* the highest that has had an effect, plus one */
};

/* [control] Brings the cogs, the sound, the ports and the routes into line with a preset that has changed.
 * Call it without the desk's lock. If JACK has no room for a new effect's ports it returns -errno; the caller
 * then undoes its change and calls again. */
int console_follow(struct console *console, struct problem *problem);

/* [control] Brings the meters and the strips up to date. */
void console_survey(struct console *console, int64_t now_ns);
