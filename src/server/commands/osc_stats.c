/* /stats, and the pages of /stats/cogs. */
#include "server/commands/osc_request.h"

#include <errno.h>

/* A page keeps the receiver waiting, and after a change of rules each of its cogs has to be matched again. */
#define PAGE_TIME_NS NS_PER_MS

enum { PAGE_HEAD_SIZE = 32, ROW_FIXED_SIZE = 5 + 3 * 4 + 2 * 8 };

int osc_stats(const struct osc_request *request)
{
	const int press = osc_press(request);

	if (press <= 0)
		return press;

	const struct counters counters = server_state_counters(request->controls->state);
	const int64_t delay_ns = server_state_longest_delay_ns(request->controls->state, clock_now_ns());
	lo_message reply = lo_message_new();

	for (int i = 0; reply && i < N_COUNTERS; i++)
		lo_message_add_int64(reply, (int64_t)counters.of[i]);
	if (reply)
		lo_message_add_int64(reply, (delay_ns + NS_PER_MS / 2) / NS_PER_MS);
	osc_peer_send(request->peer, "/stats", reply);
	return 0;
}

static void add_rows(const struct server_state *state, size_t first, size_t room, lo_message page)
{
	const struct cogs *cogs = state->cogs;
	const int64_t now_ns = clock_now_ns();
	size_t size = PAGE_HEAD_SIZE;

	lo_message_add_int32(page, (int32_t)first);
	lo_message_add_int32(page, (int32_t)cogs_length(cogs));
	for (size_t i = first; i < cogs_length(cogs); i++) {
		const struct cog *cog = cogs_at(cogs, i);
		const char *effect =
			preset_effect_name(state->preset, router_mapping(state->router, cog).effect);

		size += ROW_FIXED_SIZE + cog->type.length + cog->source.length + strlen(effect);
		if (i > first && (size > room || clock_now_ns() - now_ns > PAGE_TIME_NS))
			break;
		osc_add_name(page, cog->type);
		osc_add_name(page, cog->source);
		lo_message_add_string(page, effect);
		lo_message_add_int64(page, (int64_t)cog->count);
		lo_message_add_double(page, cog_rate(cog, now_ns));
	}
}

int osc_stats_cogs(const struct osc_request *request)
{
	double first;

	if (request->message->n_arguments != 1 || !osc_message_number(request->message, 0, &first) ||
	    first < 0 || first > COGS_MAX)
		return problem_set(request->problem, -EINVAL, "it takes the index of a cog, from 0");

	lo_message page = lo_message_new();

	if (!page)
		return problem_set(request->problem, -ENOMEM, "out of memory");
	server_state_lock(request->controls->state);
	add_rows(request->controls->state, (size_t)first, osc_peer_room(request->peer), page);
	server_state_unlock(request->controls->state);
	osc_peer_send(request->peer, "/stats/cogs", page);
	return 0;
}
