#include "server/osc_dispatch.h"

#include "server/osc_request.h"

#include <errno.h>

/* Tells a client that all it sent before has been obeyed or refused. */
static int answer_sync(const struct osc_request *request)
{
	osc_peer_send(request->peer, "/synced", lo_message_new());
	return 0;
}

/* Answering an answer could set two servers talking for ever. */
static int ignore(const struct osc_request *request)
{
	(void)request;
	return 0;
}

static const struct {
	const char *address;
	int (*obey)(const struct osc_request *request);
} commands[] = {
	{ "/map", osc_map },         { "/unmap", osc_unmap },
	{ "/stats", osc_stats },     { "/stats/cogs", osc_stats_cogs },
	{ "/sync", answer_sync },    { "/synced", ignore },
	{ "/error", ignore },        { "/route", osc_route },
	{ "/unroute", osc_unroute },
};

static int obey(const struct osc_request *request)
{
	for (size_t i = 0; i < COUNT_OF(commands); i++)
		if (!strcmp(request->message->address, commands[i].address))
			return commands[i].obey(request);
	return problem_set(request->problem, -ENOENT, "there is no such address");
}

void osc_dispatch(struct console *console, const uint8_t *bytes, size_t size, const struct osc_peer *peer)
{
	struct osc_message message;
	struct problem problem;
	int error = osc_message_decode(&message, bytes, size, &problem);

	if (!error) {
		error = obey(&(struct osc_request){ console, &message, peer, &problem });
		if (error)
			problem_prefix(&problem, error, "%.80s: ", message.address);
		osc_message_release(&message);
	}

	lo_message reply = error ? lo_message_new() : NULL;

	if (reply) {
		lo_message_add_string(reply, problem.text);
		osc_peer_send(peer, "/error", reply);
	}
}
