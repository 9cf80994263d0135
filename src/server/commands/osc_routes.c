/* /route and /unroute. */
#include "base/ini.h"
#include "base/words.h"
#include "patch/preset/preset_keys.h"
#include "patch/preset/preset_routes.h"
#include "server/commands/osc_request.h"

#include <errno.h>

static const char *const route_keys[N_BUS_ROUTES][2] = {
	[ROUTE_MASTER] = { "route-left", "route-right" },
	[ROUTE_ROOM] = { "room-route-left", "room-route-right" },
	[ROUTE_MIDI_OUT] = { "midi-out" },
	[ROUTE_MIDI_IN] = { "midi-in" },
};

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

static int read_side(const struct osc_request *request, struct text port, int route, int side,
                     char peer[ROUTE_MAX + 1])
{
	const int bus = MAX(route - EFFECTS_MAX, ROUTE_MASTER); /* an effect has the master's keys */
	const char *key = route_keys[bus][side];
	struct preset_master draft = { 0 };
	struct problem *problem = request->problem;
	struct output *output = request->controls->output;
	const char *colon = memchr(port.bytes, ':', port.length);

	if (!colon || colon == port.bytes || colon == port.bytes + port.length - 1)
		return problem_set(problem, -EINVAL, "a JACK port is CLIENT:PORT, not \"%.*s\"",
		                   WORD_QUOTED(port));

	int error = preset_set_master(&draft, text_of(key), port, problem);

	memcpy(peer, draft.route[bus][side], ROUTE_MAX + 1);
	if (!error && !is_plain_text(peer))
		error = problem_set(problem, -EINVAL,
		                    "a port's name must be UTF-8, without control characters");
	if (!error)
		error = check_savable(key, peer, problem);
	return error || !output->check_route ? error : output->check_route(output, route, peer, problem);
}

static void warn(const struct osc_peer *peer, const char *text)
{
	lo_message message = lo_message_new();

	if (message)
		lo_message_add_string(message, text);
	osc_peer_send(peer, "/warning", message);
}

/* A route that cannot be connected is no error, since its port may yet appear. */
static void set_route(const struct osc_request *request, int route, const char *left, const char *right)
{
	struct control_state *controls = request->controls;
	struct output *output = controls->output;
	struct problem problem;

	server_state_lock_to_edit(controls->state);
	preset_set_route_peer(controls->state->preset, route, 0, left);
	preset_set_route_peer(controls->state->preset, route, 1, right);
	server_state_unlock(controls->state);
	if (output->reroute && output->reroute(output, controls->state->preset, route, &problem))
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

	const int route = preset_find_route(preset, name, request->problem);

	if (route < 0)
		return route;
	if (route_is_midi(route) && message->n_arguments > 2)
		return problem_set(request->problem, -EINVAL, "%s takes one JACK port",
		                   preset_route_name(preset, route));

	char peer[2][ROUTE_MAX + 1] = { "", "" };
	int error = 0;

	for (int side = 0; !error && side < (route_is_midi(route) ? 1 : 2); side++)
		error = read_side(request, port[side], route, side, peer[side]);
	if (!error)
		set_route(request, route, peer[0], peer[1]);
	return error;
}

int osc_unroute(const struct osc_request *request)
{
	struct text name;

	if (request->message->n_arguments != 1 || !osc_message_string(request->message, 0, &name))
		return problem_set(request->problem, -EINVAL, "it takes one string: an effect");

	const int route = preset_find_route(request->controls->state->preset, name, request->problem);

	if (route < 0)
		return route;
	set_route(request, route, "", "");
	return 0;
}
