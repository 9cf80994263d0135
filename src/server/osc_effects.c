/* /add and /remove. */
#include "server/osc_request.h"

#include <errno.h>

static void remove_effect(struct console *console, int effect)
{
	desk_lock(console->desk);
	preset_remove_effect(console->desk->preset, effect);
	router_remap(console->desk->router);
	desk_unlock(console->desk);
	console_follow(console, &(struct problem){ 0 });
}

int osc_add(const struct osc_request *request)
{
	struct desk *desk = request->console->desk;
	struct text name;
	struct text kind;

	if (request->message->n_arguments != 2 || !osc_message_string(request->message, 0, &name) ||
	    !osc_message_string(request->message, 1, &kind))
		return problem_set(request->problem, -EINVAL, "it takes two strings: a name and a kind");
	desk_lock(desk);

	const int effect = preset_add_effect(desk->preset, name, kind, request->problem);

	desk_unlock(desk);
	if (effect < 0)
		return effect;

	const int error = console_follow(request->console, request->problem);

	if (error)
		remove_effect(request->console, effect);
	return error;
}

int osc_remove(const struct osc_request *request)
{
	struct text name;

	if (request->message->n_arguments != 1 || !osc_message_string(request->message, 0, &name))
		return problem_set(request->problem, -EINVAL, "it takes one string: an effect's name");

	const int effect = preset_find_effect(request->console->desk->preset, name, request->problem);

	if (effect >= 0)
		remove_effect(request->console, effect);
	return MIN(effect, 0);
}
