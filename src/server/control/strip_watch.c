#include "server/control/strip_watch.h"

#define PASS_INTERVAL_NS (NS_PER_S / 4)
#define SLICE_NS NS_PER_MS

enum { COGS_BETWEEN_CLOCK_READS = 16 };

static void add_activity(struct strip_activity *activity, const struct cog *cog, double rate)
{
	activity->rate += rate;
	if (activity->type_length)
		return;
	memcpy(activity->type, cog->type.bytes, activity->type_length = cog->type.length);
	memcpy(activity->source, cog->source.bytes, activity->source_length = cog->source.length);
}

static void queue(struct strip_watch *watch, size_t cog, double rate)
{
	size_t at = MIN(watch->n_waiting, STRIPS_MAX - 1);

	if (watch->n_waiting == STRIPS_MAX && rate <= watch->waiting[at].rate)
		return;
	watch->n_waiting = at + 1;
	for (; at && watch->waiting[at - 1].rate < rate; at--)
		watch->waiting[at] = watch->waiting[at - 1];
	watch->waiting[at].cog = cog;
	watch->waiting[at].rate = rate;
}

static void visit(struct strip_watch *watch, const struct server_state *state, size_t index, int64_t now_ns)
{
	const struct cog *cog = cogs_at(state->cogs, index);
	const unsigned holding = strips_holding(state->preset->strip, cog->type, cog->source);
	const double rate = cog_rate(cog, now_ns);

	if (!holding && rate > 0)
		queue(watch, index, rate);
	for (unsigned rest = holding; rest; rest &= rest - 1)
		add_activity(&watch->found[__builtin_ctz(rest)], cog, rate);
}

static void fill_free_strips(struct strip_watch *watch, struct server_state *state)
{
	struct strip *strips = state->preset->strip;
	int strip = 0;

	for (size_t i = 0; i < watch->n_waiting; i++) {
		const struct cog *cog = cogs_at(state->cogs, watch->waiting[i].cog);

		while (strip < STRIPS_MAX && !strip_is_free(&strips[strip]))
			strip++;
		if (strip == STRIPS_MAX || strips_holding(strips, cog->type, cog->source))
			continue;
		strip_pin_cog(&strips[strip], cog->type, cog->source);
		state->n_preset_edits++;
		watch->seen[strip] = (struct strip_activity){ 0 };
		add_activity(&watch->seen[strip], cog, watch->waiting[i].rate);
	}
}

static void begin_pass(struct strip_watch *watch)
{
	memset(watch->found, 0, sizeof(watch->found));
	watch->next_cog = watch->n_waiting = 0;
}

void strip_watch_advance(struct strip_watch *watch, struct server_state *state, int64_t now_ns)
{
	if (now_ns < watch->next_pass_ns)
		return;
	server_state_lock(state);

	const size_t n_cogs = cogs_length(state->cogs);
	const int64_t until_ns = clock_now_ns() + SLICE_NS;

	while (watch->next_cog < n_cogs) {
		visit(watch, state, watch->next_cog++, now_ns);
		if (watch->next_cog % COGS_BETWEEN_CLOCK_READS == 0 && clock_now_ns() > until_ns)
			break;
	}
	if (watch->next_cog == n_cogs) {
		memcpy(watch->seen, watch->found, sizeof(watch->seen));
		fill_free_strips(watch, state);
		begin_pass(watch);
		watch->next_pass_ns = now_ns + PASS_INTERVAL_NS;
	}
	server_state_unlock(state);
}

void strip_watch_restart(struct strip_watch *watch, int strip)
{
	watch->seen[strip] = (struct strip_activity){ 0 };
	watch->next_pass_ns = 0;
	begin_pass(watch);
}

struct mapping strip_watch_mapping(const struct strip_watch *watch, const struct preset *preset, int strip)
{
	const struct rule *pin = &preset->strip[strip].pin;
	const struct strip_activity *seen = &watch->seen[strip];
	const struct text type = { seen->type, seen->type_length };
	const struct text source = { seen->source, seen->source_length };

	if (strip_is_free(&preset->strip[strip]))
		return (struct mapping){ .effect = EFFECT_NONE };
	/* A loaded preset may have pinned something else since. */
	if (type.length && rule_matches(pin, type, source))
		return preset_mapping(preset, type, source);
	return preset_mapping(preset, rule_type_pattern(pin), rule_source_pattern(pin));
}
