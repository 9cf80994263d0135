/* /map, /map/TYPE/EFFECT and /unmap. */
#include "server/commands/osc_request.h"

#include "patch/preset/preset_map.h"

#include <errno.h>

static int map(const struct osc_request *request, struct text pattern, struct text target)
{
	struct server_state *state = request->controls->state;

	server_state_lock_to_edit(state);

	const int error = preset_map(state->preset, pattern, target, request->problem);

	if (!error)
		router_remap(state->router);
	server_state_unlock(state);
	return error ? error : control_state_follow(request->controls, request->problem);
}

int osc_map(const struct osc_request *request)
{
	struct text pattern;
	struct text target;

	if (request->message->n_arguments != 2 || !osc_message_string(request->message, 0, &pattern) ||
	    !osc_message_string(request->message, 1, &target))
		return problem_set(request->problem, -EINVAL,
		                   "it takes two strings: a pattern and an effect");
	return map(request, pattern, target);
}

/* A source has a slash of its own, so the effect is what follows the last. */
int osc_map_named(const struct osc_request *request, struct text rule)
{
	const char *slash = memrchr(rule.bytes, '/', rule.length);

	if (!slash)
		return problem_set(request->problem, -EINVAL,
		                   "the address needs a type and an effect: /map/TYPE/EFFECT");

	const size_t length = (size_t)(slash - rule.bytes);

	return map(request, (struct text){ rule.bytes, length },
	           (struct text){ slash + 1, rule.length - length - 1 });
}

int osc_unmap(const struct osc_request *request)
{
	struct server_state *state = request->controls->state;
	struct text pattern;

	if (request->message->n_arguments != 1 || !osc_message_string(request->message, 0, &pattern))
		return problem_set(request->problem, -EINVAL, "it takes one string: a pattern");
	server_state_lock_to_edit(state);

	const int error = rules_remove(&state->preset->rules, pattern, request->problem);

	if (!error)
		router_remap(state->router);
	server_state_unlock(state);
	return error ? error : control_state_follow(request->controls, request->problem);
}
