/* A batch's transit is how long after the end of its span it arrived, by the present offset. It can be slow
 * but never quick, so the least of them shows the true offset. Every change of offset or interval bends the
 * rhythm, so errors that the delay can absorb are left alone. */
#include "server/intake/sender_clock.h"

#include "base/macros.h"

#include <stdlib.h>

#define STAYS_LATE_NS (NS_PER_S / 2)
/* An error is slewed away over this long, which follows 500 ppm of drift before it comes to a step. */
#define SLEW_TIME_NS (10 * NS_PER_S)
#define STEP_NS (5 * NS_PER_MS)
#define SAME_FLUSH_NS NS_PER_MS
/* A sender sends at least once a second. */
#define FLUSH_MAX_NS NS_PER_S
/* Any further off is as good as infinite, and sums stay in range. */
#define TRANSIT_MAX_NS (INT64_MAX / 8)

/* A window lasts until it has both. */
struct window {
	int64_t length_ns;
	uint32_t n_values;
};

/* The least of a few transits says more about jitter than about the offset. */
static const struct window transit_window = { 2 * NS_PER_S, 16 };
static const struct window span_window = { 4 * NS_PER_S, 0 };

static void recent_reset(struct recent *recent, int64_t value, int64_t now_ns)
{
	*recent = (struct recent){ .window_start_ns = now_ns, .value = { value, value } };
}

/* Returns the greatest of late. */
static int64_t recent_add(struct recent *recent, int64_t value, int64_t now_ns, struct window window)
{
	if (now_ns - recent->window_start_ns >= window.length_ns && recent->n_values >= window.n_values) {
		recent->n_values = 0;
		recent->window_start_ns = now_ns;
		recent->value[0] = recent->value[1];
		recent->value[1] = value;
	}
	recent->n_values++;
	recent->value[1] = MAX(recent->value[1], value);
	return MAX(recent->value[0], recent->value[1]);
}

static int64_t transit_of(const struct sender_clock *clock, const struct batch_timing *batch)
{
	const uint64_t end_ns = batch->start_ns + batch->span_ns + clock->offset_ns;

	return CLAMP((int64_t)((uint64_t)batch->arrival_ns - end_ns), -TRANSIT_MAX_NS, TRANSIT_MAX_NS);
}

static void move_offset(struct sender_clock *clock, int64_t by_ns)
{
	clock->offset_ns += (uint64_t)by_ns;
	for (int i = 0; i < 2; i++)
		clock->least_transit.value[i] += by_ns;
}

/* The offset by which this batch took transit_ns. */
static void renew_offset(struct sender_clock *clock, const struct batch_timing *batch, int64_t transit_ns)
{
	clock->offset_ns = (uint64_t)(batch->arrival_ns - transit_ns) - batch->start_ns - batch->span_ns;
	clock->is_set = true;
	clock->is_late = false;
	recent_reset(&clock->least_transit, 0, batch->arrival_ns);
}

static void follow_drift(struct sender_clock *clock, const struct batch_timing *batch, int64_t delay_ns)
{
	/* Negated, because a struct recent keeps the greatest. */
	const int64_t error_ns = -recent_add(&clock->least_transit, -transit_of(clock, batch),
	                                     batch->arrival_ns, transit_window);
	const int64_t excess_ns = error_ns - CLAMP(error_ns, -delay_ns / 4, delay_ns / 4);
	const int64_t elapsed_ns = CLAMP(batch->arrival_ns - clock->last_arrival_ns, 0, SLEW_TIME_NS);

	if (llabs(excess_ns) > STEP_NS)
		renew_offset(clock, batch, transit_of(clock, batch) - error_ns);
	else
		move_offset(clock, excess_ns * elapsed_ns / SLEW_TIME_NS);
}

static void follow_lateness(struct sender_clock *clock, const struct batch_timing *batch, int64_t delay_ns)
{
	const int64_t transit_ns = transit_of(clock, batch);
	/* An early part of a flush has waited for the rest, which the interval allows for. */
	const int64_t slack_ns = MAX(clock->interval_ns - batch->span_ns, 0);

	if (transit_ns <= delay_ns + slack_ns) {
		clock->is_late = false;
	} else if (!clock->is_late) {
		clock->is_late = true;
		clock->late_since_ns = batch->arrival_ns;
		clock->least_late_transit_ns = transit_ns;
	} else {
		clock->least_late_transit_ns = MIN(clock->least_late_transit_ns, transit_ns);
		if (batch->arrival_ns - clock->late_since_ns >= STAYS_LATE_NS)
			renew_offset(clock, batch, transit_ns - clock->least_late_transit_ns);
	}
}

/* Until there is an interval to go by, a batch that is late by less than a flush is taken for a part of one.
 */
static void begin_first_flush(struct sender_clock *clock, const struct batch_timing *batch, int64_t delay_ns)
{
	const int64_t transit_ns = transit_of(clock, batch);
	const int64_t age_ns = transit_ns + batch->span_ns;
	const bool is_part = transit_ns > delay_ns && age_ns <= FLUSH_MAX_NS + delay_ns;

	clock->flush.start_ns = batch->start_ns;
	clock->flush.span_ns = is_part ? age_ns : batch->span_ns;
	clock->flush.previous_span_ns = FLUSH_MAX_NS;
	clock->flush.is_first = true;
}

/* The parts of a flush come in any order, and far closer together than their spans would. */
static void extend_flush(struct sender_clock *clock, const struct batch_timing *batch)
{
	const int64_t into_ns = (int64_t)(batch->start_ns - clock->flush.start_ns);

	if (batch->arrival_ns - clock->flush.arrival_ns > MAX(SAME_FLUSH_NS, batch->span_ns / 4) ||
	    into_ns < -(int64_t)UINT32_MAX || into_ns > UINT32_MAX) {
		clock->flush.start_ns = batch->start_ns;
		clock->flush.previous_span_ns = clock->flush.span_ns;
		clock->flush.span_ns = batch->span_ns;
		clock->flush.is_first = false;
	} else if (into_ns < 0) {
		clock->flush.start_ns = batch->start_ns;
		clock->flush.span_ns = CLAMP(clock->flush.span_ns - into_ns, batch->span_ns, UINT32_MAX);
	} else {
		clock->flush.span_ns = MAX(clock->flush.span_ns, into_ns + batch->span_ns);
	}
}

static void follow_interval(struct sender_clock *clock, const struct batch_timing *batch, int64_t delay_ns)
{
	if (clock->has_interval)
		extend_flush(clock, batch);
	else
		begin_first_flush(clock, batch, delay_ns);
	clock->flush.arrival_ns = batch->arrival_ns;

	/* A flush that was split counts whole. It has to happen twice running, or a backlog would count too.
	 */
	const int64_t span_ns = MAX(batch->span_ns, MIN(clock->flush.span_ns, clock->flush.previous_span_ns));
	const int64_t longest_ns = recent_add(&clock->longest_span, span_ns, batch->arrival_ns, span_window);
	const int64_t rest_ns =
		clock->flush.span_ns - (int64_t)(batch->start_ns - clock->flush.start_ns) - batch->span_ns;
	const int64_t room_ns = delay_ns - MAX(transit_of(clock, batch) - rest_ns, delay_ns / 4);

	if (clock->flush.is_first || span_ns > clock->interval_ns + MAX(room_ns, 0) ||
	    longest_ns < clock->interval_ns - delay_ns / 2)
		clock->interval_ns = longest_ns;
	clock->has_interval = true;
}

int64_t sender_clock_guess(const struct sender_clock *clock, const struct batch_timing *batch,
                           int64_t delay_ns)
{
	if (!clock->is_set)
		return batch->arrival_ns;
	return batch->arrival_ns - transit_of(clock, batch) - batch->span_ns + clock->interval_ns + delay_ns;
}

int64_t sender_clock_place(struct sender_clock *clock, const struct batch_timing *batch, int64_t delay_ns)
{
	if (!clock->is_set)
		renew_offset(clock, batch, 0);
	follow_drift(clock, batch, delay_ns);
	follow_lateness(clock, batch, delay_ns);
	if (batch->has_events)
		follow_interval(clock, batch, delay_ns);
	clock->last_arrival_ns = batch->arrival_ns;
	return sender_clock_guess(clock, batch, delay_ns);
}
