#include "server/state/server_state.h"

#include "base/seed.h"
#include "wire/stack_pack.h"

#include <stdlib.h>
#include <unistd.h>

static void add_cue(void *context, const struct cue *cue)
{
	struct server_state *state = context;

	if (!live_engine_add_cue(state->live, cue))
		counters_add(&state->counters, COUNT_DROPPED, cue_n_counted(cue));
}

static void add_note(void *context, const struct midi_note *note)
{
	midi_out_add(((struct server_state *)context)->live->midi, note);
}

static void announce(void *context, struct text type, int effect)
{
	struct server_state *state = context;

	type_log_announce(state->type_log, type, preset_effect_name(state->preset, effect));
}

struct server_state *server_state_new(struct preset *preset, int64_t delay_ns)
{
	struct server_state *state = malloc(sizeof(*state));
	const uint64_t seed = seed_new();

	if (!state) {
		preset_free(preset);
		return NULL;
	}
	*state = (struct server_state){
		.delay_ns = delay_ns,
		.delay_max_ns = delay_ns,
		.started_ns = clock_now_ns(),
		.live = live_engine_new(),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.preset = preset,
		.cogs = cogs_new(seed),
		.router = router_new(preset, &(struct router_output){ add_cue, announce, state, add_note }),
		.type_log = type_log_new(),
	};
	state->insight = insight_new(state->cogs, state->started_ns, seed);
	if (!state->live || !state->cogs || !state->router || !state->type_log || !state->insight) {
		server_state_free(state);
		return NULL;
	}
	gethostname(state->host, sizeof(state->host) - 1);
	router_set_home(state->router, state->host);
	return state;
}

void server_state_free(struct server_state *state)
{
	if (!state)
		return;
	memory_free(state->memory);
	insight_free(state->insight);
	type_log_free(state->type_log);
	router_free(state->router);
	cogs_free(state->cogs);
	preset_free(state->preset);
	live_engine_free(state->live);
	free(state);
}

void server_state_lock(struct server_state *state)
{
	pthread_mutex_lock(&state->lock);
}

void server_state_lock_to_edit(struct server_state *state)
{
	server_state_lock(state);
	state->n_preset_edits++;
	if (state->recorder)
		recorder_add_edit(state->recorder, clock_now_ns(), text_of(""));
}

void server_state_unlock(struct server_state *state)
{
	pthread_mutex_unlock(&state->lock);
}

static void pass_on(struct server_state *state, const struct observation *observation)
{
	insight_add(state->insight, observation);
	if (state->lanes)
		lane_tally_add(state->lanes, observation);
	if (state->memory)
		memory_add(state->memory, observation->ticks);
	for (size_t i = 0; state->recorder && i < observation->ticks.n_parts; i++)
		recorder_add(state->recorder, &observation->ticks.parts[i]);
}

static OUT_OF_LINE void pass_on_with_unit(struct server_state *state, struct observation observation,
                                          enum unit unit)
{
	struct events whole = *observation.ticks.whole;
	struct events parts[TICK_GROUP_TICKS_MAX];

	whole.unit = unit;
	for (size_t i = 0; i < observation.ticks.n_parts; i++) {
		parts[i] = observation.ticks.parts[i];
		parts[i].unit = unit;
	}
	observation.ticks.whole = &whole;
	observation.ticks.parts = parts;
	pass_on(state, &observation);
}

void server_state_deliver(struct server_state *state, struct tick_group ticks, bool is_played, int64_t now_ns)
{
	const struct observation observation = cogs_observe(state->cogs, ticks, now_ns);
	/* The live engine counts the events that reach it. */
	const uint64_t n_silent = is_played ? router_play(state->router, &observation, now_ns) : 0;

	counters_add(&state->counters, COUNT_PLAYED, n_silent);
	counters_add(&state->counters, COUNT_LATE, ticks.whole->is_late ? n_silent : 0);

	const enum unit unit = observation.cog && !ticks.whole->unit
	                               ? router_unit(state->router, observation.cog)
	                               : UNIT_NONE;

	if (unit)
		pass_on_with_unit(state, observation, unit);
	else
		pass_on(state, &observation);
}

void server_state_note_gap(struct server_state *state, struct gap gap)
{
	blind_spots_note_gap(insight_blind_spots(state->insight), gap);
	if (state->memory)
		memory_add_gap(state->memory, gap);
	if (state->recorder)
		recorder_add_gap(state->recorder, gap);
}

void server_state_note_goodbye(struct server_state *state, struct text source, int64_t ns)
{
	insight_goodbye(state->insight, source, ns);
	if (state->memory)
		memory_add_goodbye(state->memory, ns, source);
	if (state->recorder)
		recorder_add_goodbye(state->recorder, ns, source);
}

void server_state_note_stacks(struct server_state *state, struct text source, int64_t ns, struct text pack)
{
	int64_t end_ns;

	if ((!state->memory && !state->recorder) || !stack_pack_check(pack, &end_ns))
		return;
	if (state->memory)
		memory_add_stacks(state->memory, ns, ns + end_ns, source, pack);
	if (state->recorder)
		recorder_add_stacks(state->recorder, ns, source, pack);
}

void server_state_note_limit(struct server_state *state, enum blind_spot limit, int64_t now_ns)
{
	blind_spots_note(insight_blind_spots(state->insight), limit, now_ns);
}

void server_state_follow_rates(struct server_state *state, int64_t now_ns)
{
	uint8_t value[MIDI_KEYS];

	server_state_lock(state);

	const bool has_controllers = router_has_controllers(state->router);

	if (has_controllers)
		router_controllers(state->router, now_ns, value);
	server_state_unlock(state);
	if (has_controllers)
		midi_out_control(state->live->midi, value);
}

int64_t server_state_time_of_day_ns(const struct server_state *state)
{
	return clock_wall_offset_ns() + state->started_ns - state->delay_ns;
}

struct counters server_state_counters(struct server_state *state)
{
	server_state_lock(state);

	struct counters counters = state->counters;

	live_engine_add_counts(state->live, &counters);
	server_state_unlock(state);
	return counters;
}

int64_t server_state_longest_delay_ns(struct server_state *state, int64_t now_ns)
{
	server_state_lock(state);

	const int64_t longest_ns = longest_delay_get(&state->longest_delay, now_ns);

	server_state_unlock(state);
	return MAX(longest_ns, state->delay_ns);
}
