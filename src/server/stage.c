#include "server/stage.h"

#include "engine/schedule.h"
#include "patch/mix.h"

#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>

/* 52,428 cues: 160,000 a second for as long as one may be late, and a period more. JACK would round any other
 * size up to a power of two. */
enum { CUE_RING_SIZE = 1 << 21, CONTROL_RING_SIZE = 1 << 16 };

#define THINNED_FULLNESS_MAX 0.875F

struct stage *stage_new(void)
{
	struct stage *stage = malloc(sizeof(*stage));

	if (!stage)
		return NULL;
	*stage = (struct stage){ .engine = malloc(engine_size()), .midi = midi_out_new(), .is_idle = true };
	if (!stage->engine || !stage->midi || ring_init(&stage->cues, sizeof(struct cue), CUE_RING_SIZE) ||
	    ring_init(&stage->controls, sizeof(struct stage_control), CONTROL_RING_SIZE) ||
	    sample_loans_init(&stage->loans)) {
		stage_free(stage);
		return NULL;
	}
	mlock(stage->engine, engine_size());
	return stage;
}

void stage_free(struct stage *stage)
{
	if (!stage)
		return;
	stage_close(stage);
	sample_loans_destroy(&stage->loans);
	ring_destroy(&stage->cues);
	ring_destroy(&stage->controls);
	midi_out_free(stage->midi);
	free(stage->engine);
	free(stage);
}

void stage_open(struct stage *stage, const struct preset *preset, unsigned sample_rate)
{
	stage_close(stage);
	sample_loans_recall(&stage->loans);
	mix_apply(preset, engine_init(memset(stage->engine, 0, engine_size()), sample_rate));
	for (unsigned effect = 0; effect < EFFECTS_MAX; effect++) {
		stage->sent[effect] = mix_channel(preset, effect);
		sample_loans_lend(&stage->loans, stage->sent[effect].sample);
		sample_loans_take(&stage->loans, effect, stage->sent[effect].sample);
	}
	stage->sample_rate = sample_rate;
	stage->n_frames = 0;
	stage->n_scheduled = 0;
	stage->clock = (struct audio_clock){ 0 };
	stage->is_live = true;
}

void stage_close(struct stage *stage)
{
	struct stage_control control;
	struct cue cue;

	stage->is_live = false;
	while (ring_read(&stage->cues, &cue))
		stage->n_dropped = saturating_add(stage->n_dropped, cue.count);
	while (ring_read(&stage->controls, &control)) {
		sample_loans_end(&stage->loans, control.setting.sample);
		stage->sent[control.effect].sample = NULL;
	}
	stage->is_idle = true;
}

static bool is_same_setting(const struct channel_setting *a, const struct channel_setting *b)
{
	for (int i = 0; i < EFFECT_PARAMS_MAX; i++)
		if (a->param[i] != b->param[i])
			return false;
	return a->kind == b->kind && a->sample == b->sample && a->gain == b->gain && a->pan == b->pan;
}

bool stage_follow(struct stage *stage, const struct preset *preset)
{
	sample_loans_collect(&stage->loans);
	for (unsigned effect = 0; effect < EFFECTS_MAX; effect++) {
		const struct stage_control control = { effect, mix_channel(preset, effect) };

		if (is_same_setting(&control.setting, &stage->sent[effect]))
			continue;
		if (!sample_loans_lend(&stage->loans, control.setting.sample))
			return false;
		if (!ring_write(&stage->controls, &control)) {
			sample_loans_end(&stage->loans, control.setting.sample);
			return false;
		}
		stage->sent[effect] = control.setting;
	}
	return true;
}

float stage_fullness(const struct stage *stage)
{
	const float n_in_ring = (float)ring_length(&stage->cues);
	const float n_waiting = n_in_ring + (float)stage->n_scheduled;

	return MAX(n_in_ring / (float)stage->cues.capacity, MIN(n_waiting / SCHEDULE_ENTRIES, 1));
}

float stage_pressure(const struct stage *stage)
{
	const size_t n_timely = stage->n_timely;
	const float backlog = n_timely ? (float)ring_length(&stage->cues) / (float)n_timely : 0;

	return fminf(fmaxf(stage_fullness(stage), backlog), 1);
}

bool stage_add_cue(struct stage *stage, const struct cue *cue)
{
	if (cue->is_thinned && stage_fullness(stage) > THINNED_FULLNESS_MAX)
		return false;
	return atomic_load_explicit(&stage->is_live, memory_order_relaxed) && ring_write(&stage->cues, cue);
}

bool stage_is_idle(const struct stage *stage)
{
	return !ring_length(&stage->cues) && stage->is_idle && midi_out_is_idle(stage->midi);
}

void stage_add_counts(const struct stage *stage, struct counters *counters)
{
	counters_add(counters, COUNT_LATE, stage->n_late);
	counters_add(counters, COUNT_PLAYED, stage->n_played);
	counters_add(counters, COUNT_DROPPED, stage->n_dropped);
	counters_add(counters, COUNT_XRUNS, stage->n_xruns);
}
