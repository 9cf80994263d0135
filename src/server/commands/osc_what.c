/* /what, and the addresses under it. */
#include "insight/surprises.h"
#include "server/commands/osc_request.h"

#include <errno.h>

enum { HEAVIEST_MAX = 5, HEAVIEST_SECONDS = 5 };

static void add_cog(lo_message reply, const struct preset *preset, struct text type, struct text source)
{
	osc_add_name(reply, type);
	osc_add_name(reply, source);
	lo_message_add_string(reply, preset_effect_name(preset, preset_mapping(preset, type, source).effect));
}

static void add_rows(struct server_state *state, lo_message reply, bool with_peers)
{
	const int64_t now_ns = clock_now_ns();
	struct surprises surprises;

	osc_find_surprises(state, &surprises, now_ns);
	for (const struct change *at = surprises.surprise; at < surprises.surprise + surprises.length; at++) {
		lo_message_add_double(reply, (double)MAX(now_ns - at->at_ns, 0) / NS_PER_S);
		add_cog(reply, state->preset, kept_text(&at->type), kept_text(&at->source));
		lo_message_add_string(reply, change_name(at->kind));
		lo_message_add_double(reply, change_figure(at, &at->before));
		lo_message_add_double(reply, change_figure(at, &at->after));
		osc_add_name(reply, kept_text(at->note.length ? &at->note : &at->detail));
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

void osc_add_usual(lo_message reply, const struct watched *cog)
{
	const struct figures usual = insight_usual(cog);

	lo_message_add_int32(reply, (int32_t)cog->unit);
	lo_message_add_double(reply, usual.value);
	lo_message_add_double(reply, usual.p99);
}

static void add_heavy_rows(struct server_state *state, lo_message reply, bool with_usual)
{
	const int64_t now_ns = clock_now_ns();
	struct {
		struct watched cog;
		struct totals total;
	} heaviest[HEAVIEST_MAX + 1] = { 0 };

	server_state_lock(state);
	for (size_t i = 0; i < insight_length(state->insight); i++) {
		struct watched cog;

		if (!insight_at(state->insight, i, &cog))
			continue;

		const struct totals total = insight_recent(state->insight, &cog, now_ns, HEAVIEST_SECONDS);
		size_t at = HEAVIEST_MAX;

		for (;
		     total.count > 0 && at &&
		     (!heaviest[at - 1].cog.series || heaviest[at - 1].total.quality_sum < total.quality_sum);
		     at--)
			heaviest[at] = heaviest[at - 1];
		heaviest[at].cog = cog;
		heaviest[at].total = total;
	}
	for (size_t i = 0; i < HEAVIEST_MAX && heaviest[i].cog.series; i++) {
		add_cog(reply, state->preset, heaviest[i].cog.type, heaviest[i].cog.source);
		lo_message_add_double(reply, totals_rate(&heaviest[i].total));
		lo_message_add_double(reply, totals_mean(&heaviest[i].total));
		osc_add_name(reply, insight_note(state->insight, &heaviest[i].cog,
		                                 now_ns - HEAVIEST_SECONDS * NS_PER_S));
		if (with_usual)
			osc_add_usual(reply, &heaviest[i].cog);
	}
	server_state_unlock(state);
}

static void add_heaviest(struct server_state *state, lo_message reply)
{
	add_heavy_rows(state, reply, false);
}

static void add_heaviest_and_usual(struct server_state *state, lo_message reply)
{
	add_heavy_rows(state, reply, true);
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

int osc_what_heaviest_usual(const struct osc_request *request)
{
	return answer(request, "/what/heaviest/usual", add_heaviest_and_usual);
}
