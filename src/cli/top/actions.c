/* Sends what a key asks for to the server. */
#include "cli/top/client.h"

#include <errno.h>

static int send_order(void *client, const struct mix_order *order, struct problem *problem)
{
	lo_message message = lo_message_new();

	for (size_t i = 0; message && i < COUNT_OF(order->string) && order->string[i]; i++)
		lo_message_add_string(message, order->string[i]);
	if (message && !order->string[0])
		lo_message_add_float(message, order->number);
	return osc_client_order(client, order->address, message, problem);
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

int top_apply(const struct top_action *action, struct osc_client *client, struct problem *outcome)
{
	const bool is_crowd = text_equal(kept_text(&action->source), text_of(CHANGE_ALL_SOURCES));
	const struct mix_action asked = { action->verb, kept_text(&action->type),
		                          is_crowd ? text_of("") : kept_text(&action->source),
		                          action->argument };
	struct strip strips[STRIPS_MAX] = { 0 };
	int error =
		asked.verb == MIX_MUTE || asked.verb == MIX_SOLO ? fetch_strips(client, strips, outcome) : 0;

	if (!error)
		error = mix_action_apply(&asked, strips, send_order, client, outcome);
	if (error == -ENOSPC)
		problem_set(outcome, error, "all %d strips are muted or soloed; u clears them", STRIPS_MAX);
	return error;
}
