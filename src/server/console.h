/* What the control thread commands. */
#pragma once

#include "server/desk.h"
#include "server/jack_output.h"

struct console {
	struct desk *desk;
	struct jack_output *jack; /* NULL while playing into a file */
};

/* [control] Brings the cogs, the sound, the ports and the routes into line with a preset that has changed.
 * Call it without the desk's lock. If JACK has no room for a new effect's ports it returns -errno; the caller
 * then undoes its change and calls again. */
int console_follow(struct console *console, struct problem *problem);
