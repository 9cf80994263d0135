#include "server/intake/formats.h"

#include "wire/batch.h"
#include "wire/plain.h"

#define STACKS_SKEW_MAX_NS (60 * NS_PER_S)

/* The index of the tick that carries the run's peak, or n_ticks. */
static size_t find_peak(const struct wire_run *run)
{
	size_t index = 0;

	while (index < run->n_ticks && wire_run_tick(run, index).quality < run->peak)
		index++;
	return index;
}

/* Plays the ticks from the first on, as far as they follow it closely. Returns how many. */
static size_t play_tick_group(const struct admission *admission, struct text source,
                              const struct wire_run *run, size_t first, size_t peak_at)
{
	const struct events one = {
		.type = run->type,
		.source = source,
		.unit = run->unit,
		.detail = run->detail,
		.count = 1,
		.is_late = admission->is_late,
	};
	struct events ticks[TICK_GROUP_TICKS_MAX];
	struct events whole = one;
	size_t n_ticks = 0;
	float quality_sum = 0;

	whole.start_ns = admission->start_ns + wire_run_tick(run, first).offset_ns;
	for (; n_ticks < MIN(run->n_ticks - first, TICK_GROUP_TICKS_MAX); n_ticks++) {
		const struct wire_tick tick = wire_run_tick(run, first + n_ticks);
		const int64_t into_ns = admission->start_ns + tick.offset_ns - whole.start_ns;

		if (into_ns < 0 || into_ns > TICK_GROUP_NS)
			break;
		ticks[n_ticks] = one;
		ticks[n_ticks].start_ns = whole.start_ns + into_ns;
		ticks[n_ticks].mean = ticks[n_ticks].peak = tick.quality;
		if (first + n_ticks == peak_at)
			whole.note = ticks[n_ticks].note = run->note;
		whole.span_ns = MAX(whole.span_ns, (uint32_t)into_ns);
		whole.peak = MAX(whole.peak, tick.quality);
		quality_sum += tick.quality;
	}
	whole.count = n_ticks;
	whole.mean = MIN(quality_sum / (float)n_ticks, whole.peak);
	admission_play_tick_group(admission, (struct tick_group){ &whole, ticks, n_ticks });
	return n_ticks;
}

/* The scattered events go first, or a lone tick in a long span would look like a lull. */
static void play_run(const struct admission *admission, const struct wire_batch *batch,
                     const struct wire_run *run)
{
	const size_t peak_at = find_peak(run);
	const bool is_peak_scattered = peak_at == run->n_ticks;
	const struct events scattered = {
		.type = run->type,
		.source = batch->source,
		.unit = run->unit,
		.detail = run->detail,
		.note = is_peak_scattered ? run->note : (struct text){ 0 },
		.start_ns = admission->start_ns,
		.span_ns = batch->span_ns,
		.count = run->count - run->n_ticks,
		.mean = run->mean,
		.peak = is_peak_scattered ? MAX(run->peak, run->mean) : run->mean,
	};

	admission_play(admission, &scattered);
	for (size_t i = 0; i < run->n_ticks;)
		i += play_tick_group(admission, batch->source, run, i, peak_at);
}

static void play_batch(struct admission *admission, struct wire_batch *batch, int64_t arrival_ns)
{
	admission_weigh(admission, batch->source, batch->n_parts, arrival_ns);
	if (admission->is_shed) {
		admission_shed(admission, batch->n_events);
		return;
	}
	for (struct wire_run run; wire_batch_next_run(batch, &run);) {
		/* The run's count, mean and peak cover its ticks. */
		if (admission->is_thinned)
			run.n_ticks = 0;
		play_run(admission, batch, &run);
	}
}

static int64_t delay_of(const struct server_state *state, const struct sender *sender)
{
	return state->delay_ns + sender->delay.extra_ns;
}

/* Returns whether the batch has any. They make no sound, so they are never late, and leave the clock alone.
 */
static OUT_OF_LINE bool keep_stacks(struct server_state *state, const struct sender *sender,
                                    const struct wire_batch *batch, const struct batch_timing *timing)
{
	char bytes[WIRE_DATAGRAM_MAX];
	const struct text pack = { bytes, wire_batch_stacks(batch, bytes) };
	const int64_t delay_ns = delay_of(state, sender);
	const int64_t end_ns = sender->clock.is_set
	                               ? sender_clock_guess(&sender->clock, timing, delay_ns) + batch->span_ns
	                               : timing->arrival_ns + delay_ns;

	/* The sender's clock may have jumped. */
	if (pack.length)
		server_state_note_stacks(state, batch->source,
		                         CLAMP(end_ns, timing->arrival_ns - STACKS_SKEW_MAX_NS,
		                               timing->arrival_ns + STACKS_SKEW_MAX_NS),
		                         pack);
	return pack.length > 0;
}

bool format_read_batch(const struct admission_control *control, struct senders *senders,
                       struct presence *presence, const struct datagram *datagram, int64_t now_ns)
{
	struct server_state *state = control->state;
	struct wire_batch batch;

	if (wire_batch_decode(&batch, datagram->bytes, datagram->size))
		return false;

	struct sender *sender = senders_find(senders, batch.sender);

	if (!sequence_accept(&sender->sequence, batch.sequence, batch.start_ns,
	                     &state->counters.of[COUNT_LOST])) {
		counters_add(&state->counters, COUNT_DUPLICATES, 1);
		return true;
	}
	if (!presence_hear(presence, &batch, datagram->arrival_ns, now_ns))
		server_state_note_limit(state, BLIND_SENDERS, now_ns);

	const struct batch_timing timing = { batch.start_ns, batch.span_ns, batch.n_events > 0,
		                             datagram->arrival_ns - batch.resent_after_ns };

	if (!batch.n_parts && keep_stacks(state, sender, &batch, &timing) && !batch.goodbye)
		return true;

	const struct delay_range range = { state->delay_ns, state->delay_max_ns };
	const int64_t due_ns =
		datagram->is_stale || batch.resent_after_ns
			? MIN(sender_clock_guess(&sender->clock, &timing, delay_of(state, sender)),
	                      now_ns - 2 * LATE_MAX_NS)
			: sender_place(sender, &timing, range, now_ns);
	struct admission admission = admission_decide(control, due_ns, now_ns);

	longest_delay_add(&state->longest_delay, delay_of(state, sender), now_ns);
	cogs_merge_share(state->cogs, &batch, admission.start_ns);
	play_batch(&admission, &batch, datagram->arrival_ns);
	if (batch.goodbye)
		server_state_note_goodbye(state, batch.source, admission.start_ns + batch.span_ns);
	return true;
}

bool format_read_plain(const struct admission_control *control, const struct datagram *datagram,
                       int64_t now_ns)
{
	const int n_events = wire_plain_count(datagram->bytes, datagram->size);
	char host[ENDPOINT_TEXT_SIZE];

	if (n_events < 0)
		return false;

	struct admission admission =
		admission_decide(control, datagram->arrival_ns + control->state->delay_ns, now_ns);
	struct events events = {
		.source = text_of(endpoint_format_host(datagram->from, host)),
		.start_ns = admission.start_ns,
		.count = 1,
	};

	admission_weigh(&admission, events.source, (size_t)n_events, datagram->arrival_ns);
	if (admission.is_shed) {
		admission_shed(&admission, (uint64_t)n_events);
		return true;
	}
	for (size_t i = 0; i < (size_t)n_events; i += events.count) {
		const struct wire_plain_event event = wire_plain_event(datagram->bytes, i);

		events.type = text_of(event.type);
		events.mean = events.peak = event.quality;
		if (admission.is_thinned) {
			const struct wire_plain_streak streak =
				wire_plain_streak(datagram->bytes, datagram->size, i);

			events.count = streak.length;
			events.mean = streak.mean;
			events.peak = streak.peak;
		}
		admission_play(&admission, &events);
	}
	return true;
}
