#include "server/play/live_engine.h"

#include "engine/schedule.h"
#include "patch/preset/mix.h"

#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>

/* 52,428 cues: 160,000 a second for as long as one may be late, and a period more. JACK would round any other
 * size up to a power of two. */
enum { CUE_RING_SIZE = 1 << 21, CONTROL_RING_SIZE = 1 << 17 };

#define THINNED_FULLNESS_MAX 0.875F

struct live_engine *live_engine_new(void)
{
	struct live_engine *live = malloc(sizeof(*live));

	if (!live)
		return NULL;
	*live = (struct live_engine){ .engine = malloc(engine_size()),
		                      .midi = midi_out_new(),
		                      .is_idle = true };
	if (!live->engine || !live->midi || ring_init(&live->cues, sizeof(struct cue), CUE_RING_SIZE) ||
	    ring_init(&live->controls, sizeof(struct engine_change), CONTROL_RING_SIZE) ||
	    ring_init(&live->midi_in.messages, sizeof(struct midi_message), MIDI_IN_RING_SIZE) ||
	    sample_refs_init(&live->refs)) {
		live_engine_free(live);
		return NULL;
	}
	mlock(live->engine, engine_size());
	return live;
}

void live_engine_free(struct live_engine *live)
{
	if (!live)
		return;
	live_engine_close(live);
	sample_refs_destroy(&live->refs);
	ring_destroy(&live->cues);
	ring_destroy(&live->controls);
	ring_destroy(&live->midi_in.messages);
	ring_destroy(&live->tap.blocks);
	midi_out_free(live->midi);
	free(live->engine);
	free(live);
}

void live_engine_open(struct live_engine *live, const struct preset *preset, unsigned sample_rate)
{
	live_engine_close(live);
	sample_refs_release_all(&live->refs);
	mix_apply(preset, engine_init(memset(live->engine, 0, engine_size()), sample_rate), 0);
	engine_set_speakers(live->engine, live->n_speakers);
	for (unsigned effect = 0; effect < EFFECTS_MAX; effect++) {
		live->sent[effect] = mix_channel(preset, effect);
		sample_refs_acquire(&live->refs, live->sent[effect].sample);
		sample_refs_take(&live->refs, effect, live->sent[effect].sample);
	}
	live->sent[STEM_ROOM] = mix_channel(preset, STEM_ROOM);
	live->sample_rate = sample_rate;
	live->n_frames = 0;
	live->n_scheduled = 0;
	live->clock = (struct audio_clock){ 0 };
	live->transport = (struct transport){ 0 };
	live->midi_clock = (struct midi_clock){ 0 };
	live->timing = (struct live_timing){ 0 };
	live->period_frames = 0;
	live->sent_tempo = preset->master.time.tempo;
	live->is_synced = live->sent_tempo.sync != SYNC_INTERNAL;
	live->midi->schedule.lines = engine_grid_lines(live->engine);
	live->is_open = true;
}

void live_engine_close(struct live_engine *live)
{
	struct cue cue;

	live->is_open = false;
	while (ring_read(&live->cues, &cue))
		live->n_dropped = saturating_add(live->n_dropped, cue_n_counted(&cue));
	while (live->has_next_change || ring_read(&live->controls, &live->next_change)) {
		live->has_next_change = false;
		sample_refs_release(&live->refs, live->next_change.setting.sample);
		if (live->next_change.effect != CHANGE_OF_TEMPO)
			live->sent[live->next_change.effect].sample = NULL;
	}
	live->is_idle = true;
}

static bool is_same_setting(const struct channel_setting *a, const struct channel_setting *b)
{
	for (int i = 0; i < EFFECT_PARAMS_MAX; i++)
		if (a->param[i] != b->param[i])
			return false;
	if (a->send != b->send || a->off_master != b->off_master || a->master_gain != b->master_gain)
		return false;
	if (a->grid.division != b->grid.division || a->grid.swing != b->grid.swing)
		return false;
	return musical_key_equals(a->key, b->key) && a->kind == b->kind && a->sample == b->sample &&
	       a->gain == b->gain && a->pan == b->pan && a->width == b->width;
}

static bool follow_tempo(struct live_engine *live, const struct tempo_setting *tempo)
{
	if (tempo_is_same(tempo, &live->sent_tempo))
		return true;

	const struct engine_change change = { .effect = CHANGE_OF_TEMPO,
		                              .tempo = *tempo,
		                              .frame = live->timing.frame };

	if (!ring_write(&live->controls, &change))
		return false;
	live->sent_tempo = *tempo;
	live->is_synced = tempo->sync != SYNC_INTERNAL;
	return true;
}

bool live_engine_follow(struct live_engine *live, const struct preset *preset)
{
	sample_refs_collect(&live->refs);
	for (unsigned effect = 0; effect < N_STEMS; effect++) {
		const struct engine_change control = { .effect = effect,
			                               .setting = mix_channel(preset, effect),
			                               .frame = live->timing.frame,
			                               .fade_s = live->timing.fade_s };

		if (is_same_setting(&control.setting, &live->sent[effect]))
			continue;
		if (!sample_refs_acquire(&live->refs, control.setting.sample))
			return false;
		if (!ring_write(&live->controls, &control)) {
			sample_refs_release(&live->refs, control.setting.sample);
			return false;
		}
		live->sent[effect] = control.setting;
	}
	return follow_tempo(live, &preset->master.time.tempo);
}

float live_engine_fullness(const struct live_engine *live)
{
	const float n_in_ring = (float)ring_length(&live->cues);
	const float n_waiting = n_in_ring + (float)live->n_scheduled;

	return MAX(n_in_ring / (float)live->cues.capacity, MIN(n_waiting / SCHEDULE_ENTRIES, 1));
}

float live_engine_pressure(const struct live_engine *live)
{
	const size_t n_timely = live->n_timely;
	const float backlog = n_timely ? (float)ring_length(&live->cues) / (float)n_timely : 0;

	return fminf(fmaxf(live_engine_fullness(live), backlog), 1);
}

bool live_engine_add_cue(struct live_engine *live, const struct cue *cue)
{
	if (cue->is_thinned && live_engine_fullness(live) > THINNED_FULLNESS_MAX)
		return false;
	return live_engine_is_live(live) && ring_write(&live->cues, cue);
}

bool live_engine_is_idle(const struct live_engine *live)
{
	return !ring_length(&live->cues) && live->is_idle && midi_out_is_idle(live->midi);
}

void live_engine_add_counts(const struct live_engine *live, struct counters *counters)
{
	counters_add(counters, COUNT_LATE, live->n_late);
	counters_add(counters, COUNT_PLAYED, live->n_played);
	counters_add(counters, COUNT_DROPPED, live->n_dropped);
	counters_add(counters, COUNT_XRUNS, live->n_xruns);
}
