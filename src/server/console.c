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
