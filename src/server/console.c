#include "server/console.h"

int console_follow(struct console *console, struct problem *problem)
{
	struct desk *desk = console->desk;

	(void)problem;
	stage_follow(desk->stage, desk->preset);
	desk_lock(desk);
	router_remap(desk->router);
	desk_unlock(desk);
	return 0;
}
