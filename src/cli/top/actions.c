/* Turns what a key asks for into OSC. A cog is muted or soloed through a strip. */
#include "cli/top/client.h"

#include <errno.h>

static int send_strings(struct osc_client *client, const char *address, const char *first, const char *second,
                        struct problem *problem)
{
	lo_message message = lo_message_new();

	if (message)
		lo_message_add_string(message, first);
	if (message && second)
		lo_message_add_string(message, second);
	return osc_client_order(client, address, message, problem);
}

static int send_switch(struct osc_client *client, const char *address, bool is_on, struct problem *problem)
{
	lo_message message = lo_message_new();

	if (message)
		lo_message_add_int32(message, is_on);
	return osc_client_order(client, address, message, problem);
}

static void read_strip(const struct osc_message *answer, int at, struct strip *strip)
{
	struct problem ignored;
	struct text address;
	struct text pattern;
	double number;

	if (!osc_message_string(answer, at, &address))
		return;
	if (osc_message_string(answer, at + 1, &pattern) && pattern.length)
		rule_init(&strip->pin, pattern, &ignored);
	else if (osc_message_number(answer, at + 1, &number))
		*(strstr(address.bytes, "/mute") ? &strip->mute : &strip->solo) = number != 0;
}

static int fetch_strips(struct osc_client *client, struct strip strips[STRIPS_MAX], struct problem *problem)
{
	enum { N_ASKED = 3 };
	lo_message question = lo_message_new();
	struct osc_message answer;

	if (question)
		lo_message_add_string(question, "/cog/*/{name,mute,solo}");

	const int error = osc_client_ask(client, "/get", question, &answer, problem);

	if (error)
		return error;
	for (int i = 0; i < STRIPS_MAX * N_ASKED; i++)
		read_strip(&answer, 2 * i, &strips[i / N_ASKED]);
	osc_message_release(&answer);
	return 0;
}

/* The cog's own; else a free one; else the last with both switches off; else -1. */
static int choose_strip(const struct strip strips[STRIPS_MAX], const char *pattern)
{
	int chosen = -1;

	for (int i = 0; i < STRIPS_MAX; i++) {
		if (!strcmp(strips[i].pin.pattern, pattern))
			return i;
		if (!strips[i].mute && !strips[i].solo && (chosen < 0 || !strip_is_free(&strips[chosen])))
			chosen = i;
	}
	return chosen;
}

static int toggle(const struct top_action *action, const char *pattern, struct osc_client *client,
                  struct problem *outcome)
{
	const bool is_mute = action->verb == TOP_MUTE;
	const char *control = is_mute ? "mute" : "solo";
	struct strip strips[STRIPS_MAX] = { 0 };
	int error = fetch_strips(client, strips, outcome);
	const unsigned holding = strips_holding(strips, kept_text(&action->type), kept_text(&action->source));
	const int chosen = choose_strip(strips, pattern);
	char address[32];
	bool was_on = false;

	for (int i = 0; !error && i < STRIPS_MAX; i++) {
		if (!(holding >> i & 1) || !(is_mute ? strips[i].mute : strips[i].solo))
			continue;
		was_on = true;
		snprintf(address, sizeof(address), "/cog/%d/%s", i + 1, control);
		error = send_switch(client, address, false, outcome);
	}
	if (error || was_on)
		return error ? error : problem_set(outcome, 0, "%s off: %s", control, pattern);
	if (chosen < 0)
		return problem_set(outcome, -ENOSPC, "all %d strips are muted or soloed; u clears them",
		                   STRIPS_MAX);
	snprintf(address, sizeof(address), "/cog/%d/pin", chosen + 1);
	if (strcmp(strips[chosen].pin.pattern, pattern) != 0)
		error = send_strings(client, address, pattern, NULL, outcome);
	snprintf(address, sizeof(address), "/cog/%d/%s", chosen + 1, control);
	if (!error)
		error = send_switch(client, address, true, outcome);
	return error ? error : problem_set(outcome, 0, "%s on: %s", control, pattern);
}

int top_apply(const struct top_action *action, struct osc_client *client, struct problem *outcome)
{
	struct strip own;
	int error;

	if (action->verb == TOP_SAVE) {
		error = send_strings(client, "/preset/save", action->argument, NULL, outcome);
		return error ? error : problem_set(outcome, 0, "saved as %s", action->argument);
	}
	if (action->verb == TOP_RESTORE) {
		error = send_switch(client, "/cog/*/{mute,solo}", false, outcome);
		return error ? error : problem_set(outcome, 0, "no cog is muted or soloed");
	}
	const bool is_crowd = text_equal(kept_text(&action->source), text_of(CHANGE_ALL_SOURCES));

	strip_pin_cog(&own, kept_text(&action->type), is_crowd ? text_of("") : kept_text(&action->source));
	if (action->verb != TOP_REMAP)
		return toggle(action, own.pin.pattern, client, outcome);
	error = send_strings(client, "/map", own.pin.pattern, action->argument, outcome);
	return error ? error : problem_set(outcome, 0, "%s = %s", own.pin.pattern, action->argument);
}
