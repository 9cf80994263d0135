/* /map and /unmap. */
#include "server/osc_request.h"

#include <errno.h>

int osc_map(const struct osc_request *request)
{
	struct desk *desk = request->console->desk;
	struct text pattern;
	struct text target;

	if (request->message->n_arguments != 2 || !osc_message_string(request->message, 0, &pattern) ||
	    !osc_message_string(request->message, 1, &target))
		return problem_set(request->problem, -EINVAL,
		                   "it takes two strings: a pattern and an effect");
	desk_lock(desk);

	const int error = preset_map(desk->preset, pattern, target, request->problem);

	router_remap(desk->router);
	desk_unlock(desk);
	return error;
}

int osc_unmap(const struct osc_request *request)
{
	struct desk *desk = request->console->desk;
	struct text pattern;

	if (request->message->n_arguments != 1 || !osc_message_string(request->message, 0, &pattern))
		return problem_set(request->problem, -EINVAL, "it takes one string: a pattern");
	desk_lock(desk);

	const int error = rules_remove(&desk->preset->rules, pattern, request->problem);

	router_remap(desk->router);
	desk_unlock(desk);
	return error;
}
