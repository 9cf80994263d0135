/* /route and /unroute. */
#include "base/ini.h"
#include "base/words.h"
#include "patch/preset/preset_keys.h"
#include "server/commands/osc_request.h"

#include <errno.h>

static const char *const route_keys[2] = { "route-left", "route-right" };

/* A route that could not be saved would make every later save fail. */
static int check_savable(const char *key, const char *port, struct problem *problem)
{
	char line[2 * ROUTE_MAX];
	FILE *out = fmemopen(line, sizeof(line), "w");

	if (!out)
		return problem_set(problem, -ENOMEM, "out of memory");

	const int error = ini_write(out, key, port, problem);

	fclose(out);
	return error;
}

static bool is_plain_text(const char *port)
{
	char escaped[TEXT_ESCAPED_SIZE(ROUTE_MAX)];

	return !strcmp(text_escape(text_of(port), escaped, sizeof(escaped)), port);
}

static int read_side(const struct osc_request *request, struct text port, int side,
                     struct preset_effect *draft)
{
	struct problem *problem = request->problem;
	struct output *output = request->controls->output;
	const char *colon = memchr(port.bytes, ':', port.length);

	if (!colon || colon == port.bytes || colon == port.bytes + port.length - 1)
		return problem_set(problem, -EINVAL, "a JACK port is CLIENT:PORT, not \"%.*s\"",
		                   WORD_QUOTED(port));

	int error = preset_set_effect(draft, text_of(route_keys[side]), port, problem);

	if (!error && !is_plain_text(draft->route[side]))
		error = problem_set(problem, -EINVAL,
		                    "a port's name must be UTF-8, without control characters");
	if (!error)
		error = check_savable(route_keys[side], draft->route[side], problem);
	return error || !output->check_route ? error
	                                     : output->check_route(output, draft->route[side], problem);
}

static void warn(const struct osc_peer *peer, const char *text)
{
	lo_message message = lo_message_new();

	if (message)
		lo_message_add_string(message, text);
	osc_peer_send(peer, "/warning", message);
}

/* A route that cannot be connected is no error, since its port may yet appear. */
static void set_route(const struct osc_request *request, int effect, const struct preset_effect *draft)
{
	struct control_state *controls = request->controls;
	struct output *output = controls->output;
	struct problem problem;

	server_state_lock_to_edit(controls->state);
	memcpy(controls->state->preset->effect[effect].route, draft->route, sizeof(draft->route));
	server_state_unlock(controls->state);
	if (output->reroute && output->reroute(output, controls->state->preset, effect, &problem))
		warn(request->peer, problem.text);
}

int osc_route(const struct osc_request *request)
{
	const struct osc_message *message = request->message;
	const struct preset *preset = request->controls->state->preset;
	struct text name;
	struct text port[2];

	/* A lone port takes both sides. */
	if (message->n_arguments > 3 || !osc_message_string(message, 0, &name) ||
	    !osc_message_string(message, 1, &port[0]) ||
	    !osc_message_string(message, message->n_arguments - 1, &port[1]))
		return problem_set(request->problem, -EINVAL,
		                   "it takes strings: an effect, and one or two JACK ports");

	const int effect = preset_find_effect(preset, name, request->problem);

	if (effect < 0)
		return effect;

	struct preset_effect draft = { .kind = preset->effect[effect].kind };
	int error = 0;

	for (int side = 0; !error && side < 2; side++)
		error = read_side(request, port[side], side, &draft);
	if (!error)
		set_route(request, effect, &draft);
	return error;
}

int osc_unroute(const struct osc_request *request)
{
	struct text name;

	if (request->message->n_arguments != 1 || !osc_message_string(request->message, 0, &name))
		return problem_set(request->problem, -EINVAL, "it takes one string: an effect");

	const int effect = preset_find_effect(request->controls->state->preset, name, request->problem);

	if (effect < 0)
		return effect;
	set_route(request, effect, &(struct preset_effect){ 0 });
	return 0;
}
