#include "server/desk.h"

#include "base/seed.h"
#include "server/admission.h"
#include "server/roll_call.h"

#include <stdlib.h>
#include <unistd.h>

static void add_cue(void *context, const struct cue *cue)
{
	struct desk *desk = context;

	if (!stage_add_cue(desk->stage, cue))
		counters_add(&desk->counters, COUNT_DROPPED, cue->count);
}

static void add_note(void *context, const struct midi_note *note)
{
	midi_out_add(((struct desk *)context)->stage->midi, note);
}

static void announce(void *context, struct text type, int effect)
{
	struct desk *desk = context;

	herald_announce(desk->herald, type, preset_effect_name(desk->preset, effect));
}

struct desk *desk_new(struct preset *preset, int64_t delay_ns)
{
	struct desk *desk = malloc(sizeof(*desk));
	const uint64_t seed = seed_new();

	if (!desk) {
		preset_free(preset);
		return NULL;
	}
	*desk = (struct desk){
		.delay_ns = delay_ns,
		.stage = stage_new(),
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.preset = preset,
		.router = router_new(preset, &(struct router_output){ add_cue, announce, desk, add_note },
		                     seed),
		.senders = senders_new(seed),
		.presence = presence_new(roll_call_raise, desk, seed),
		.loads = loads_new(delay_ns, seed),
		.thinning = thinning_new(admission_deliver, desk, seed),
		.herald = herald_new(),
		.insight = insight_new(clock_now_ns(), seed),
	};
	if (!desk->stage || !desk->router || !desk->senders || !desk->presence || !desk->loads ||
	    !desk->thinning || !desk->herald || !desk->insight) {
		desk_free(desk);
		return NULL;
	}
	gethostname(desk->host, sizeof(desk->host) - 1);
	router_set_home(desk->router, desk->host);
	return desk;
}

void desk_free(struct desk *desk)
{
	if (!desk)
		return;
	insight_free(desk->insight);
	herald_free(desk->herald);
	presence_free(desk->presence);
	thinning_free(desk->thinning);
	loads_free(desk->loads);
	senders_free(desk->senders);
	router_free(desk->router);
	preset_free(desk->preset);
	stage_free(desk->stage);
	free(desk);
}

void desk_lock(struct desk *desk)
{
	pthread_mutex_lock(&desk->lock);
}

void desk_unlock(struct desk *desk)
{
	pthread_mutex_unlock(&desk->lock);
}

void desk_flush(struct desk *desk, int64_t now_ns)
{
	thinning_release(desk->thinning, now_ns);
	router_flush(desk->router);
}

void desk_follow_rates(struct desk *desk, int64_t now_ns)
{
	uint8_t value[MIDI_KEYS];

	desk_lock(desk);
	desk_flush(desk, now_ns);

	const bool has_controllers = router_has_controllers(desk->router);

	if (has_controllers)
		router_controllers(desk->router, now_ns, value);
	desk_unlock(desk);
	if (has_controllers)
		midi_out_control(desk->stage->midi, value);
}

struct counters desk_counters(struct desk *desk)
{
	desk_lock(desk);

	struct counters counters = desk->counters;

	stage_add_counts(desk->stage, &counters);
	desk_unlock(desk);
	return counters;
}
