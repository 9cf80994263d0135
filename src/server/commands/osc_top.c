/* The pages of /top and /top/usual. */
#include "osc/top_reply.h"

#include "base/glob.h"
#include "osc/what_reply.h"
#include "server/commands/osc_request.h"

#include <errno.h>
#include <math.h>
#include <sched.h>
#include <stdlib.h>

/* Ranking over a long time keeps the rows still, and a cog that has just stopped in sight. */
enum { RANKING_SECONDS = 30, COGS_AT_ONCE = 32, PAGE_ROWS_MAX = 64 };
enum { PAGE_HEAD_SIZE = 32, ROW_FIXED_SIZE = TOP_ROW_LENGTH + 4 * 4 + 3 * 8 + 4 + TOP_HISTORY_SECONDS };
enum { USUAL_SIZE = USUAL_LENGTH + 4 + 2 * 8 };

struct ranking {
	size_t length;
	struct rank {
		size_t index;
		double count;
	} rank[INSIGHT_SERIES_MAX];
};

static int strip_state(const struct preset *preset, const struct watched *cog)
{
	const unsigned holding = strips_holding(preset->strip, cog->type, cog->source);
	int flags = strips_silence(preset->strip, holding) ? TOP_SILENCED : 0;

	for (unsigned i = 0; i < STRIPS_MAX; i++)
		if (holding >> i & 1)
			flags |= preset->strip[i].mute * TOP_MUTED | preset->strip[i].solo * TOP_SOLOED;
	return flags;
}

static bool is_heard(const struct preset *preset, int effect)
{
	bool has_solo = false;

	if (effect == EFFECT_NONE || preset->master.mute || preset->effect[effect].mute)
		return false;
	for (int i = 0; i < EFFECTS_MAX; i++)
		has_solo |= preset->effect[i].kind && preset->effect[i].solo;
	return !has_solo || preset->effect[effect].solo;
}

static bool is_listed(const struct server_state *state, const struct watched *cog, struct text glob,
                      int64_t now_ns)
{
	const int64_t idle_ns = now_ns - cog->last_ns;
	char name[2 * WIRE_TEXT_MAX + 1];
	char *end = mempcpy(name, cog->type.bytes, cog->type.length);

	*end++ = '@';
	end = mempcpy(end, cog->source.bytes, cog->source.length);
	/* A switch that is on must stay within reach. */
	return glob_match(glob, (struct text){ name, (size_t)(end - name) }) &&
	       (idle_ns < TOP_HISTORY_SECONDS * NS_PER_S ||
	        strip_state(state->preset, cog) & (TOP_MUTED | TOP_SOLOED));
}

static int by_count(const void *a, const void *b)
{
	const struct rank *first = a;
	const struct rank *second = b;

	if (first->count != second->count)
		return first->count < second->count ? 1 : -1;
	return (first->index > second->index) - (first->index < second->index);
}

/* A few at a time, so that the receiver is never kept waiting. */
static void rank(struct ranking *ranking, struct server_state *state, struct text glob, int64_t now_ns)
{
	ranking->length = 0;
	for (size_t next = 0, length = 1; next < length; sched_yield()) {
		server_state_lock(state);
		length = insight_length(state->insight);
		for (const size_t end = MIN(next + COGS_AT_ONCE, length); next < end; next++) {
			struct watched cog;

			if (insight_at(state->insight, next, &cog) && is_listed(state, &cog, glob, now_ns))
				ranking->rank[ranking->length++] = (struct rank){
					next,
					insight_recent(state->insight, &cog, now_ns, RANKING_SECONDS).count
				};
		}
		server_state_unlock(state);
	}
	qsort(ranking->rank, ranking->length, sizeof(*ranking->rank), by_count);
}

/* Returns the quality of the latest second that had events. */
static double draw_history(const struct insight *insight, const struct watched *cog, int64_t now_ns,
                           char digits[TOP_HISTORY_SECONDS + 1])
{
	double count[TOP_HISTORY_SECONDS];
	double highest = 0;
	double quality = 0;

	for (int i = 0; i < TOP_HISTORY_SECONDS; i++) {
		const struct totals second =
			insight_recent(insight, cog, now_ns - (TOP_HISTORY_SECONDS - 1 - i) * NS_PER_S, 1);

		count[i] = second.count;
		highest = MAX(highest, second.count);
		if (second.count > 0)
			quality = second.quality_sum / second.count;
	}
	for (int i = 0; i < TOP_HISTORY_SECONDS; i++)
		digits[i] =
			(char)('0' +
		               (count[i] > 0 ? MAX(lround(count[i] / highest * TOP_HISTORY_STEPS), 1) : 0));
	digits[TOP_HISTORY_SECONDS] = '\0';
	return quality;
}

static double rate_of(const struct server_state *state, const struct watched *cog, int64_t now_ns)
{
	if (cog->is_crowd)
		return insight_recent(state->insight, cog, now_ns, 1).count;

	const struct cog *counted = cogs_find(state->cogs, cog->type, cog->source);

	return counted ? cog_rate(counted, now_ns) : 0;
}

static void add_row(const struct control_state *controls, const struct watched *cog, int effect,
                    int64_t now_ns, lo_message page)
{
	const struct server_state *state = controls->state;
	const int flags =
		strip_state(state->preset, cog) | (is_heard(state->preset, effect) ? 0 : TOP_SILENCED);
	char history[TOP_HISTORY_SECONDS + 1];

	osc_add_name(page, cog->type);
	osc_add_name(page, cog->source);
	lo_message_add_string(page, preset_effect_name(state->preset, effect));
	lo_message_add_double(page, rate_of(state, cog, now_ns));
	lo_message_add_double(page, draw_history(state->insight, cog, now_ns, history));
	lo_message_add_double(page, flags & TOP_SILENCED ? 0 : meters_read(&controls->meters, effect));
	lo_message_add_int32(page, flags);
	lo_message_add_string(page, history);
}

static void add_rows(const struct osc_request *request, const struct ranking *ranking, size_t first,
                     bool with_usual, int64_t now_ns, lo_message page)
{
	struct server_state *state = request->controls->state;
	const size_t end = MIN(ranking->length, first + PAGE_ROWS_MAX);
	const size_t room = osc_peer_room(request->peer);

	for (size_t i = first, size = PAGE_HEAD_SIZE; i < end && size <= room; i++) {
		struct watched watched;
		const struct watched *cog = &watched;

		server_state_lock(state);
		/* Another may have taken its place since the ranking. */
		insight_at(state->insight, MIN(ranking->rank[i].index, insight_length(state->insight) - 1),
		           &watched);

		const int effect = preset_mapping(state->preset, cog->type, cog->source).effect;

		size += ROW_FIXED_SIZE + (size_t)with_usual * USUAL_SIZE + cog->type.length +
		        cog->source.length + strlen(preset_effect_name(state->preset, effect));
		if (i == first || size <= room) {
			add_row(request->controls, cog, effect, now_ns, page);
			if (with_usual)
				osc_add_usual(page, cog);
		}
		server_state_unlock(state);
	}
}

static int answer(const struct osc_request *request, bool with_usual)
{
	const struct osc_message *message = request->message;
	const int64_t now_ns = clock_now_ns();
	struct text filter = text_of("");
	char glob[TOP_FILTER_MAX + sizeof("**")];
	struct ranking ranking;
	double first;

	if (message->n_arguments > 2 || !osc_message_number(message, 0, &first) || first < 0 ||
	    first > INSIGHT_SERIES_MAX ||
	    (message->n_arguments == 2 && !osc_message_string(message, 1, &filter)))
		return problem_set(request->problem, -EINVAL,
		                   "it takes the rank of a cog, from 0, and perhaps a filter");
	if (filter.length > TOP_FILTER_MAX)
		return problem_set(request->problem, -E2BIG, "a filter holds %d bytes at most",
		                   TOP_FILTER_MAX);

	lo_message page = lo_message_new();

	if (!page)
		return problem_set(request->problem, -ENOMEM, "out of memory");
	snprintf(glob, sizeof(glob), "*%.*s*", (int)filter.length, filter.bytes);
	rank(&ranking, request->controls->state, text_of(glob), now_ns);
	lo_message_add_int32(page, (int32_t)first);
	lo_message_add_int32(page, (int32_t)ranking.length);
	lo_message_add_double(page, request->controls->meters.load);
	add_rows(request, &ranking, (size_t)first, with_usual, now_ns, page);
	osc_peer_send(request->peer, with_usual ? "/top/usual" : "/top", page);
	return 0;
}

int osc_top(const struct osc_request *request)
{
	return answer(request, false);
}

int osc_top_usual(const struct osc_request *request)
{
	return answer(request, true);
}
