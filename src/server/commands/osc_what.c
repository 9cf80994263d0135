/* /what, and the addresses under it. */
#include "insight/surprises.h"
#include "server/commands/osc_request.h"

#include <errno.h>
#include <sched.h>

enum { COGS_AT_ONCE = 8, HEAVIEST_MAX = 5, HEAVIEST_SECONDS = 5 };

static void add_cog(lo_message reply, const struct preset *preset, struct text type, struct text source)
{
	osc_add_name(reply, type);
	osc_add_name(reply, source);
	lo_message_add_string(reply, preset_effect_name(preset, preset_mapping(preset, type, source).effect));
}

/* A few at a time, so that the receiver is never kept waiting. */
static void find_surprises(struct server_state *state, struct surprises *surprises, int64_t now_ns)
{
	for (size_t next = 0, length = 1; next < length; sched_yield()) {
		server_state_lock(state);
		length = insight_length(state->insight);
		for (const size_t end = MIN(next + COGS_AT_ONCE, length); next < end; next++)
			surprises_examine(surprises, state->insight, insight_at(state->insight, next),
			                  now_ns);
		server_state_unlock(state);
	}
}

static void add_rows(struct server_state *state, lo_message reply, bool with_peers)
{
	const int64_t now_ns = clock_now_ns();
	struct surprises surprises = { 0 };

	find_surprises(state, &surprises, now_ns);
	for (const struct surprise *at = surprises.surprise; at < surprises.surprise + surprises.length;
	     at++) {
		lo_message_add_double(reply, (double)(now_ns - at->ns) / NS_PER_S);
		add_cog(reply, state->preset, kept_text(&at->type), kept_text(&at->source));
		lo_message_add_string(reply, change_name(at->change));
		lo_message_add_double(reply, at->before);
		lo_message_add_double(reply, at->after);
		osc_add_name(reply, kept_text(&at->note));
		if (with_peers)
			lo_message_add_int32(reply, (int32_t)at->n_peers);
	}
}

static void add_surprises(struct server_state *state, lo_message reply)
{
	add_rows(state, reply, false);
}

static void add_surprises_and_peers(struct server_state *state, lo_message reply)
{
	add_rows(state, reply, true);
}

static void add_heaviest(struct server_state *state, lo_message reply)
{
	const int64_t now_ns = clock_now_ns();
	const int64_t end_ns = now_ns - insight_start_ns(state->insight);
	const double seconds = CLAMP((double)end_ns / NS_PER_S, BIN_S, HEAVIEST_SECONDS);
	struct {
		const struct watched *cog;
		struct bin total;
	} heaviest[HEAVIEST_MAX + 1] = { 0 };

	server_state_lock(state);
	for (size_t i = 0; i < insight_length(state->insight); i++) {
		const struct watched *cog = insight_at(state->insight, i);
		const struct bin total = insight_recent(state->insight, cog, now_ns, HEAVIEST_SECONDS);
		size_t at = HEAVIEST_MAX;

		for (; total.count > 0 && at &&
		       (!heaviest[at - 1].cog || heaviest[at - 1].total.quality_sum < total.quality_sum);
		     at--)
			heaviest[at] = heaviest[at - 1];
		heaviest[at].cog = cog;
		heaviest[at].total = total;
	}
	for (size_t i = 0; i < HEAVIEST_MAX && heaviest[i].cog; i++) {
		add_cog(reply, state->preset, heaviest[i].cog->type, heaviest[i].cog->source);
		lo_message_add_double(reply, heaviest[i].total.count / seconds);
		lo_message_add_double(reply, heaviest[i].total.quality_sum / heaviest[i].total.count);
		osc_add_name(reply, history_note(&heaviest[i].cog->history,
		                                 end_ns - HEAVIEST_SECONDS * NS_PER_S, end_ns));
	}
	server_state_unlock(state);
}

static void add_unseen(struct server_state *state, lo_message reply)
{
	char sentence[BLIND_SPOT_TEXT_SIZE];

	server_state_lock(state);
	for (enum blind_spot spot = 0; spot < N_BLIND_SPOTS; spot++)
		if (blind_spots_describe(insight_blind_spots(state->insight), spot,
		                         clock_now_ns() - SURPRISES_SPAN_NS, sentence))
			lo_message_add_string(reply, sentence);
	server_state_unlock(state);
}

static int answer(const struct osc_request *request, const char *address,
                  void (*fill)(struct server_state *, lo_message))
{
	const int press = osc_press(request);

	if (press <= 0)
		return press;

	lo_message reply = lo_message_new();

	if (!reply)
		return problem_set(request->problem, -ENOMEM, "out of memory");
	fill(request->controls->state, reply);
	osc_peer_send(request->peer, address, reply);
	return 0;
}

int osc_what(const struct osc_request *request)
{
	return answer(request, "/what", add_surprises);
}

int osc_what_peers(const struct osc_request *request)
{
	return answer(request, "/what/peers", add_surprises_and_peers);
}

int osc_what_unseen(const struct osc_request *request)
{
	return answer(request, "/what/unseen", add_unseen);
}

int osc_what_heaviest(const struct osc_request *request)
{
	return answer(request, "/what/heaviest", add_heaviest);
}
