#include "server/console.h"

int console_follow(struct console *console, struct problem *problem)
{
	struct desk *desk = console->desk;
	const int error = jack_output_follow(console->jack, problem);

	if (error)
		return error;
	stage_follow(desk->stage, desk->preset);
	desk_lock(desk);
	router_remap(desk->router);
	desk_unlock(desk);
	return 0;
}

void console_survey(struct console *console, int64_t now_ns)
{
	meters_update(&console->meters, console->desk->stage, now_ns);
	strip_watch_advance(&console->strips, console->desk, now_ns);
	for (int slot = console->n_slots_used; slot < EFFECTS_MAX; slot++)
		if (console->desk->preset->effect[slot].kind)
			console->n_slots_used = slot + 1;
}
