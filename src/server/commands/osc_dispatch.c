#include "server/commands/osc_dispatch.h"

#include "osc/pattern.h"

#include <errno.h>

enum { ADDRESS_MAX = 1024, PATTERN_MAX = 128 };

/* Tells a client that all it sent before has been obeyed or refused. */
static int answer_sync(const struct osc_request *request)
{
	osc_peer_send(request->peer, "/synced", lo_message_new());
	return 0;
}

static const struct command {
	const char *address;
	int (*obey)(const struct osc_request *request);
	/* For a button, which puts the argument in the address: ADDRESS/NAME. */
	int (*obey_named)(const struct osc_request *request, struct text name);
} commands[] = {
	{ "/map", osc_map, osc_map_named },
	{ "/unmap", osc_unmap, NULL },
	{ "/add", osc_add, NULL },
	{ "/remove", osc_remove, NULL },
	{ "/route", osc_route, NULL },
	{ "/unroute", osc_unroute, NULL },
	{ "/routes", osc_routes, NULL },
	{ "/rules", osc_rules, NULL },
	{ "/preset/load", osc_preset_load, osc_preset_load_named },
	{ "/preset/exact", osc_preset_exact, osc_preset_exact_named },
	{ "/preset/save", osc_preset_save, osc_preset_save_named },
	{ "/midi/learn", osc_midi_learn, NULL },
	{ "/midi/cancel", osc_midi_cancel, NULL },
	{ "/midi/bind", osc_midi_bind, NULL },
	{ "/midi/forget", osc_midi_forget, NULL },
	{ "/midi/bindings", osc_midi_bindings, NULL },
	{ "/subscribe", osc_subscribe, NULL },
	{ "/unsubscribe", osc_unsubscribe, NULL },
	{ "/get", osc_get, NULL },
	{ "/get/text", osc_get_text, NULL },
	{ "/stats", osc_stats, NULL },
	{ "/stats/cogs", osc_stats_cogs, NULL },
	{ "/top", osc_top, NULL },
	{ "/top/usual", osc_top_usual, NULL },
	{ "/what", osc_what, NULL },
	{ "/what/peers", osc_what_peers, NULL },
	{ "/what/unseen", osc_what_unseen, NULL },
	{ "/what/heaviest", osc_what_heaviest, NULL },
	{ "/what/heaviest/usual", osc_what_heaviest_usual, NULL },
	{ "/what/snapshot", osc_what_snapshot, NULL },
	{ "/what/changes", osc_what_changes, NULL },
	{ "/what/surprises", osc_what_surprises, NULL },
	{ "/keep", osc_keep, NULL },
	{ "/keep/read", osc_keep_read, NULL },
	{ "/keep/close", osc_keep_close, NULL },
	{ "/sync", answer_sync, NULL },
};

bool osc_is_answer(const struct osc_message *message)
{
	return !strcmp(message->address, "/error") || !strcmp(message->address, "/warning") ||
	       !strcmp(message->address, "/synced");
}

int osc_press(const struct osc_request *request)
{
	const struct osc_message *message = request->message;
	double number = 1;

	if (message->n_arguments > 1 || (message->n_arguments && message->types[0] != LO_INFINITUM &&
	                                 !osc_message_number(message, 0, &number)))
		return problem_set(request->problem, -EINVAL,
		                   "it is a trigger, and takes one finite number or nothing");
	return number != 0;
}

int osc_check_pattern(struct text pattern, struct problem *problem)
{
	if (pattern.length > (osc_has_wildcard(pattern) ? PATTERN_MAX : ADDRESS_MAX))
		return problem_set(problem, -E2BIG, "an address holds %d bytes at most, and a pattern %d",
		                   ADDRESS_MAX, PATTERN_MAX);
	return 0;
}

/* What controllers send by themselves: touches, sensors, and the page that was turned to. */
static bool is_chatter(const struct osc_message *message)
{
	const char *address = message->address;
	const char *last_part = strrchr(address, '/');

	if (last_part != address)
		return !strcmp(last_part, "/z");
	return (!message->n_arguments && !osc_has_wildcard(text_of(address))) || !strcmp(address, "/ping") ||
	       !strcmp(address, "/accxyz") || !strncmp(address, "/pager", strlen("/pager"));
}

static const struct command *find_named(const char *address)
{
	for (const struct command *command = commands; command < commands + COUNT_OF(commands); command++) {
		const size_t length = strlen(command->address);

		if (command->obey_named && !strncmp(address, command->address, length) &&
		    address[length] == '/')
			return command;
	}
	return NULL;
}

bool osc_is_button(const char *address)
{
	return find_named(address) && !text_ends(text_of(address), "/z");
}

/* A pattern that matches several commands is none of them: "/?*" must not undo the mix. */
static const struct command *find(struct text pattern)
{
	const struct command *found = NULL;

	for (const struct command *command = commands; command < commands + COUNT_OF(commands); command++) {
		if (!osc_address_matches(pattern, command->address))
			continue;
		if (found)
			return NULL;
		found = command;
	}
	return found;
}

int osc_dispatch(const struct osc_request *request)
{
	const char *address = request->message->address;
	const struct command *command = find_named(address);

	if (command && !is_chatter(request->message)) {
		const int press = osc_press(request);

		return press > 0
		               ? command->obey_named(request, text_of(address + strlen(command->address) + 1))
		               : press;
	}

	const int error = osc_check_pattern(text_of(address), request->problem);

	if (error)
		return error;
	command = find(text_of(address));
	if (command)
		return command->obey(request);
	return is_chatter(request->message) ? 0 : osc_set(request);
}
