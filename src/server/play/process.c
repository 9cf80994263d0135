#include "server/play/process.h"

#include "engine/schedule.h"

/* Bounds the work of one period. At 48 kHz it comes to over a million cues a second. */
enum { CUES_PER_FRAME_MAX = 24 };

struct period {
	int64_t start_ns; /* in the engine's time */
	int64_t shift_ns; /* from the monotonic clock to that */
	int64_t late_shift_ns;
	bool is_live;
};

static int64_t frames_to_ns(const struct live_engine *live, int64_t n_frames)
{
	return n_frames / live->sample_rate * NS_PER_S +
	       n_frames % live->sample_rate * NS_PER_S / live->sample_rate;
}

static void count(_Atomic uint64_t *counter, uint64_t n_events)
{
	const uint64_t sum = saturating_add(atomic_load_explicit(counter, memory_order_relaxed), n_events);

	atomic_store_explicit(counter, sum, memory_order_relaxed);
}

static void take_controls(struct live_engine *live)
{
	struct live_engine_control control;

	for (size_t n = ring_length(&live->controls); n && ring_read(&live->controls, &control); n--) {
		engine_set_effect(live->engine, control.effect, &control.setting);
		if (control.effect != STEM_ROOM)
			sample_refs_take(&live->refs, control.effect, control.setting.sample);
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

static void take_cue(struct live_engine *live, struct period *period, struct cue *cue)
{
	const int64_t late_ns = place(period, &cue->start_ns);

	if (late_ns > LATE_MAX_NS || !period->is_live || engine_add_cue(live->engine, cue)) {
		count(&live->n_dropped, cue_n_counted(cue));
		return;
	}
	count(&live->n_played, cue_n_counted(cue));
	if (late_ns > 0 || cue->is_late)
		count(&live->n_late, cue_n_counted(cue));
}

static void publish_peaks(struct live_engine *live)
{
	float peak[N_STEMS + 1];

	engine_take_peaks(live->engine, peak);
	for (int i = 0; i <= N_STEMS; i++)
		if (peak[i] > atomic_load_explicit(&live->peak[i], memory_order_relaxed))
			atomic_store_explicit(&live->peak[i], peak[i], memory_order_relaxed);
}

/* A note gets the frame on which the engine would sound a cue of its time. */
static void take_notes(struct live_engine *live, struct period *period, size_t n_frames)
{
	struct midi_out *midi = live->midi;
	const double frames_per_ns = (double)live->sample_rate / NS_PER_S;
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

void process_period(struct live_engine *live, int64_t now_ns, size_t n_frames,
                    const struct mixer_outputs *outputs)
{
	const int64_t start_ns = frames_to_ns(live, live->n_frames);
	const int64_t length_ns = frames_to_ns(live, (int64_t)n_frames);

	audio_clock_count_xruns(&live->clock, live->n_xruns);

	struct period period = {
		.start_ns = start_ns,
		.shift_ns = length_ns - audio_clock_update(&live->clock, now_ns, start_ns, length_ns),
		.is_live = live_engine_is_live(live),
	};
	const size_t n_cues = ring_length(&live->cues);
	struct cue cue;

	/* Before the ring is seen to be empty. */
	if (n_cues)
		live->is_idle = false;
	take_controls(live);
	for (size_t n = MIN(n_cues, n_frames * CUES_PER_FRAME_MAX); n && ring_read(&live->cues, &cue); n--)
		take_cue(live, &period, &cue);
	live->n_scheduled = SCHEDULE_ENTRIES - engine_room(live->engine);
	live->n_timely = (n_frames + live->sample_rate / 50) * CUES_PER_FRAME_MAX;
	take_notes(live, &period, n_frames);
	engine_render(live->engine, n_frames, outputs);
	tap_write(&live->tap, outputs->master, n_frames, live->sample_rate);
	sample_refs_retire(&live->refs, live->engine);
	publish_peaks(live);
	live->n_frames += (int64_t)n_frames;
	live->is_idle = engine_is_idle(live->engine);
}
