/* /add and /remove. */
#include "base/words.h"
#include "patch/file/preset_path.h"
#include "server/commands/osc_request.h"
#include "server/control/live_samples.h"

#include <errno.h>

/* Whoever can reach OSC over the network must not have the server open any file they like. */
static int add_sample(const struct osc_request *request, struct text name, struct text kind, struct text file)
{
	char plain[PRESET_NAME_MAX + 1];

	if (!word_is(kind, "sample"))
		return problem_set(request->problem, -EINVAL, "only the kind \"sample\" takes a file");
	if (!endpoint_is_loopback(&request->peer->endpoint) &&
	    preset_name_check(plain, file, request->problem))
		return problem_set(
			request->problem, -EPERM,
			"from another host, name a file in the server's presets folder, and no path");
	return live_samples_load(request->controls, name, file, request->on_loaded, request->problem);
}

int osc_add(const struct osc_request *request)
{
	struct server_state *state = request->controls->state;
	const struct osc_message *message = request->message;
	struct text name, kind, file;
	const bool has_file = osc_message_string(message, 2, &file);

	if (message->n_arguments != 2 + has_file || !osc_message_string(message, 0, &name) ||
	    !osc_message_string(message, 1, &kind))
		return problem_set(request->problem, -EINVAL,
		                   "it takes two strings, a name and a kind, and for a sample its file");
	if (has_file)
		return add_sample(request, name, kind, file);
	server_state_lock_to_edit(state);

	const int effect = preset_add_effect(state->preset, name, kind, request->problem);

	server_state_unlock(state);
	return effect < 0 ? effect : control_state_follow_new(request->controls, effect, request->problem);
}

int osc_remove(const struct osc_request *request)
{
	struct text name;

	if (request->message->n_arguments != 1 || !osc_message_string(request->message, 0, &name))
		return problem_set(request->problem, -EINVAL, "it takes one string: an effect's name");

	const int effect = preset_find_effect(request->controls->state->preset, name, request->problem);

	if (effect >= 0)
		control_state_remove_effect(request->controls, effect);
	return MIN(effect, 0);
}
