#include "server/process.h"

#include "engine/schedule.h"

/* Bounds the work of one period. At 48 kHz it comes to over a million cues a second. */
enum { CUES_PER_FRAME_MAX = 24 };

struct period {
	int64_t start_ns; /* in the engine's time */
	int64_t shift_ns; /* from the monotonic clock to that */
	int64_t late_shift_ns;
	bool is_live;
};

static int64_t frames_to_ns(const struct stage *stage, int64_t n_frames)
{
	return n_frames / stage->sample_rate * NS_PER_S +
	       n_frames % stage->sample_rate * NS_PER_S / stage->sample_rate;
}

static void count(_Atomic uint64_t *counter, uint64_t n_events)
{
	const uint64_t sum = saturating_add(atomic_load_explicit(counter, memory_order_relaxed), n_events);

	atomic_store_explicit(counter, sum, memory_order_relaxed);
}

static void take_controls(struct stage *stage)
{
	struct stage_control control;

	for (size_t n = ring_length(&stage->controls); n && ring_read(&stage->controls, &control); n--) {
		engine_set_effect(stage->engine, control.effect, &control.setting);
		sample_loans_take(&stage->loans, control.effect, control.setting.sample);
	}
}

/* Moves a time from the monotonic clock to the engine's. Returns how late it was. */
static int64_t place(struct period *period, int64_t *start_ns)
{
	*start_ns += period->shift_ns;

	const int64_t late_ns = period->start_ns - *start_ns;

	/* After an xrun, those whose time has passed move together, to keep their spacing. */
	if (late_ns > 0 && late_ns <= LATE_MAX_NS) {
		period->late_shift_ns = MAX(period->late_shift_ns, late_ns);
		*start_ns += period->late_shift_ns;
	}
	return late_ns;
}

static void take_cue(struct stage *stage, struct period *period, struct cue *cue)
{
	const int64_t late_ns = place(period, &cue->start_ns);

	if (late_ns > LATE_MAX_NS || !period->is_live || engine_add_cue(stage->engine, cue)) {
		count(&stage->n_dropped, cue->count);
		return;
	}
	count(&stage->n_played, cue->count);
	if (late_ns > 0 || cue->is_late)
		count(&stage->n_late, cue->count);
}

static void publish_peaks(struct stage *stage)
{
	float peak[EFFECTS_MAX + 1];

	engine_take_peaks(stage->engine, peak);
	for (int i = 0; i <= EFFECTS_MAX; i++)
		if (peak[i] > atomic_load_explicit(&stage->peak[i], memory_order_relaxed))
			atomic_store_explicit(&stage->peak[i], peak[i], memory_order_relaxed);
}

/* A note gets the frame on which the engine would sound a cue of its time. */
static void take_notes(struct stage *stage, struct period *period, size_t n_frames)
{
	struct midi_out *midi = stage->midi;
	const double frames_per_ns = (double)stage->sample_rate / NS_PER_S;
	const size_t n_notes = ring_length(&midi->notes);
	struct midi_note note;

	/* Before the ring is seen to be empty. */
	if (n_notes)
		midi->has_notes = true;
	for (size_t n = MIN(n_notes, n_frames); n && ring_read(&midi->notes, &note); n--)
		if (place(period, &note.start_ns) <= LATE_MAX_NS)
			midi_schedule_add(&midi->schedule, &note,
			                  (int64_t)((double)note.start_ns * frames_per_ns + 0.5) +
			                          ENGINE_LATENCY_FRAMES);
}

void process_period(struct stage *stage, int64_t now_ns, size_t n_frames, const struct mixer_outputs *outputs)
{
	const int64_t start_ns = frames_to_ns(stage, stage->n_frames);
	const int64_t length_ns = frames_to_ns(stage, (int64_t)n_frames);

	audio_clock_count_xruns(&stage->clock, stage->n_xruns);

	struct period period = {
		.start_ns = start_ns,
		.shift_ns = length_ns - audio_clock_update(&stage->clock, now_ns, start_ns, length_ns),
		.is_live = stage->is_live,
	};
	const size_t n_cues = ring_length(&stage->cues);
	struct cue cue;

	/* Before the ring is seen to be empty. */
	if (n_cues)
		stage->is_idle = false;
	take_controls(stage);
	for (size_t n = MIN(n_cues, n_frames * CUES_PER_FRAME_MAX); n && ring_read(&stage->cues, &cue); n--)
		take_cue(stage, &period, &cue);
	stage->n_scheduled = SCHEDULE_ENTRIES - engine_room(stage->engine);
	stage->n_timely = (n_frames + stage->sample_rate / 50) * CUES_PER_FRAME_MAX;
	take_notes(stage, &period, n_frames);
	engine_render(stage->engine, n_frames, outputs);
	sample_loans_hand_back(&stage->loans, stage->engine);
	publish_peaks(stage);
	stage->n_frames += (int64_t)n_frames;
	stage->is_idle = engine_is_idle(stage->engine);
}
