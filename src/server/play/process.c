#include "server/play/process.h"

#include "engine/schedule.h"

#include <math.h>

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

/* Only those that the engine will have made by the end of the period, since their samples change hands. */
static void take_controls(struct live_engine *live, size_t n_frames)
{
	const int64_t end =
		(live->n_frames + (int64_t)n_frames + BLOCK_FRAMES - 1) / BLOCK_FRAMES * BLOCK_FRAMES;
	struct engine_change *change = &live->next_change;

	for (size_t n = ring_length(&live->controls) + live->has_next_change; n; n--) {
		live->has_next_change = live->has_next_change || ring_read(&live->controls, change);
		/* A frame that far off was reckoned before the audio clock jumped. */
		if (change->frame > end + live->sample_rate + 2 * (int64_t)n_frames)
			change->frame = 0;
		if (!live->has_next_change || change->frame >= end || engine_add_change(live->engine, change))
			return;
		live->has_next_change = false;
		if (change->effect < EFFECTS_MAX)
			sample_refs_take(&live->refs, change->effect, change->setting.sample);
	}
}

/* What the transport or a MIDI message says of a frame of the output, it says of an earlier one of the
 * engine's, which works ahead. */
static void steer_clock(struct live_engine *live, size_t n_frames)
{
	const struct tempo_setting *tempo = engine_tempo(live->engine);
	struct beat_clock *clock = engine_clock(live->engine);

	if (tempo->sync == SYNC_TRANSPORT)
		transport_steer(&live->transport, clock, tempo, live->n_frames - ENGINE_LATENCY_FRAMES,
		                (int64_t)n_frames, live->sample_rate);
	else if (tempo->sync == SYNC_MIDI)
		midi_clock_steer(&live->midi_clock, clock, tempo->beats, live->n_frames,
		                 ENGINE_LATENCY_FRAMES);
}

static void publish_time(struct live_engine *live, int64_t origin_ns, size_t n_frames)
{
	const struct beat_clock *clock = engine_clock(live->engine);
	const double bar = ceil(beat_clock_bars_at(clock, (double)live->n_frames));

	live->origin_ns = origin_ns;
	live->next_bar_frame = clock->is_waiting ? 0 : llround(beat_clock_frame_at(clock, bar));
	live->bpm = (float)(clock->bars_per_frame * clock->quarters_per_bar * 60 * live->sample_rate);
	live->period_frames = (int64_t)n_frames;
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
	take_controls(live, n_frames);
	steer_clock(live, n_frames);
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
	publish_time(live, length_ns - period.shift_ns, n_frames);
	live->is_idle = engine_is_idle(live->engine);
}
