/* /add and /remove. */
#include "server/commands/osc_request.h"

#include <errno.h>

static void remove_effect(struct control_state *controls, int effect)
{
	server_state_lock_to_edit(controls->state);
	preset_remove_effect(controls->state->preset, effect);
	router_remap(controls->state->router);
	server_state_unlock(controls->state);
	control_state_follow(controls, &(struct problem){ 0 });
}

int osc_add(const struct osc_request *request)
{
	struct server_state *state = request->controls->state;
	struct text name;
	struct text kind;

	if (request->message->n_arguments != 2 || !osc_message_string(request->message, 0, &name) ||
	    !osc_message_string(request->message, 1, &kind))
		return problem_set(request->problem, -EINVAL, "it takes two strings: a name and a kind");
	server_state_lock_to_edit(state);

	const int effect = preset_add_effect(state->preset, name, kind, request->problem);

	server_state_unlock(state);
	if (effect < 0)
		return effect;

	const int error = control_state_follow(request->controls, request->problem);

	if (error)
		remove_effect(request->controls, effect);
	return error;
}

int osc_remove(const struct osc_request *request)
{
	struct text name;

	if (request->message->n_arguments != 1 || !osc_message_string(request->message, 0, &name))
		return problem_set(request->problem, -EINVAL, "it takes one string: an effect's name");

	const int effect = preset_find_effect(request->controls->state->preset, name, request->problem);

	if (effect >= 0)
		remove_effect(request->controls, effect);
	return MIN(effect, 0);
}
