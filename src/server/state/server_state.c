#include "server/state/server_state.h"

#include "base/seed.h"
#include "server/intake/admission.h"
#include "server/intake/presence_events.h"

#include <stdlib.h>
#include <unistd.h>

static void add_cue(void *context, const struct cue *cue)
{
	struct server_state *state = context;

	if (!live_engine_add_cue(state->live, cue))
		counters_add(&state->counters, COUNT_DROPPED, cue->count);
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
		.live = live_engine_new(),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.preset = preset,
		.router = router_new(preset, &(struct router_output){ add_cue, announce, state, add_note },
		                     seed),
		.senders = senders_new(seed),
		.presence = presence_new(presence_events_raise, state, seed),
		.loads = loads_new(delay_ns, seed),
		.thinning = thinning_new(admission_deliver, state, seed),
		.type_log = type_log_new(),
		.insight = insight_new(clock_now_ns(), seed),
	};
	if (!state->live || !state->router || !state->senders || !state->presence || !state->loads ||
	    !state->thinning || !state->type_log || !state->insight) {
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
	insight_free(state->insight);
	type_log_free(state->type_log);
	presence_free(state->presence);
	thinning_free(state->thinning);
	loads_free(state->loads);
	senders_free(state->senders);
	router_free(state->router);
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
}

void server_state_unlock(struct server_state *state)
{
	pthread_mutex_unlock(&state->lock);
}

void server_state_flush(struct server_state *state, int64_t now_ns)
{
	thinning_release(state->thinning, now_ns);
	router_flush(state->router);
}

void server_state_follow_rates(struct server_state *state, int64_t now_ns)
{
	uint8_t value[MIDI_KEYS];

	server_state_lock(state);
	server_state_flush(state, now_ns);

	const bool has_controllers = router_has_controllers(state->router);

	if (has_controllers)
		router_controllers(state->router, now_ns, value);
	server_state_unlock(state);
	if (has_controllers)
		midi_out_control(state->live->midi, value);
}

struct counters server_state_counters(struct server_state *state)
{
	server_state_lock(state);

	struct counters counters = state->counters;

	live_engine_add_counts(state->live, &counters);
	server_state_unlock(state);
	return counters;
}
