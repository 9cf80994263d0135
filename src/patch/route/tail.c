#include "patch/route/tail.h"

#include "base/clock.h"
#include "base/macros.h"

/* On the scale of durations. */
#define DOUBLING 0.043F

#define STRETCH_NS (NS_PER_S / 4)
#define STRETCH_EVENTS 8
/* Nothing is unusual until this much is known. */
#define KNOWN_STRETCHES 5
#define KNOWN_S 2
#define MEMORY_S 180
/* A slow stream is remembered for longer, so that it has this many stretches. */
#define MEMORY_STRETCHES 60
/* A change is kept out of the usual for this long, and then becomes the new normal. */
#define HOLD_S 300
/* That allowance comes back slowly, so a change that comes and goes sounds this share of the day at most. */
#define HOLD_REGAINED 0.1F

/* A lone event must be this far above the mean, and above the second highest that is remembered. So however
 * heavy a healthy tail is, it sounds about once in five minutes. */
#define LONE_OVER_MEAN (3 * DOUBLING)
#define LONE_OVER_TOP (1.5F * DOUBLING)
#define TOP_PEAKS 1.5F

/* The tail has grown when this many times the usual share lies above the 99th percentile. */
#define THICK_SHARE 0.01F
#define THICK_RATIO 4.0F
#define THICK_OVER_MEAN (2 * DOUBLING)
#define THICK_EVIDENCE 9.0F
#define THICK_FORGOTTEN 0.1F
#define LONE_EVIDENCE 1.5F
#define UNSURE_PEAKS 2

#define HIGH_OVER_MEAN (0.55F * DOUBLING)
#define UNSURE_STRETCHES 8
#define HIGH_EVIDENCE 5.0F
#define DEVIATION_MIN (0.05F * DOUBLING)

/* One stretch gives at most this share of the evidence, so that a hiccup is no change. */
#define STEP_MAX 0.34F
#define EVIDENCE_MAX 1.5F
/* Signs that a change has ended count this much more, so that a false alarm is short. */
#define RELIEF 2.0F

static int bin_of(float quality)
{
	return CLAMP((int)(quality * TAIL_BINS), 0, TAIL_BINS - 1);
}

static float sum_from(const float n_peaks[TAIL_BINS], int bin)
{
	float sum = 0;

	for (; bin < TAIL_BINS; bin++)
		sum += n_peaks[bin];
	return sum;
}

/* The lowest edge of a bin with no more than n_peaks above it. */
static float edge_under(const struct tail_tally *tally, float n_peaks)
{
	int bin = TAIL_BINS;

	while (bin > 0 && (n_peaks -= tally->n_peaks[bin - 1]) >= 0)
		bin--;
	return (float)bin / TAIL_BINS;
}

static float mean_of(const struct tail_tally *tally)
{
	return tally->mean_sum / tally->n_stretches;
}

/* Of a stretch's mean. */
static float deviation_of(const struct tail_tally *tally)
{
	const float variance = tally->square_sum / tally->n_stretches - mean_of(tally) * mean_of(tally);

	return sqrtf(MAX(variance, DEVIATION_MIN * DEVIATION_MIN));
}

static float lone_threshold(const struct tail_tally *usual)
{
	return MAX(mean_of(usual) + LONE_OVER_MEAN, edge_under(usual, TOP_PEAKS) + LONE_OVER_TOP);
}

static float thick_threshold(const struct tail_tally *usual)
{
	return MAX(edge_under(usual, THICK_SHARE * sum_from(usual->n_peaks, 0)),
	           mean_of(usual) + THICK_OVER_MEAN);
}

static void tally_add(struct tail_tally *to, float kept, const struct tail_tally *from)
{
	for (int bin = 0; bin < TAIL_BINS; bin++)
		to->n_peaks[bin] =
			(to->n_peaks[bin] > 1e-6F ? to->n_peaks[bin] * kept : 0) + from->n_peaks[bin];
	to->seconds = to->seconds * kept + from->seconds;
	to->n_stretches = to->n_stretches * kept + from->n_stretches;
	to->mean_sum = to->mean_sum * kept + from->mean_sum;
	to->square_sum = to->square_sum * kept + from->square_sum;
}

/* A cumulative sum: it is convinced from when it reaches 1 until it is back at 0. */
static void weigh(float *evidence, bool *is_convinced, float step)
{
	const float believed = step < 0 && *is_convinced ? RELIEF * step : step;

	*evidence = CLAMP(*evidence + CLAMP(believed, -2 * STEP_MAX, STEP_MAX), 0, EVIDENCE_MAX);
	*is_convinced = *evidence >= 1 || (*is_convinced && *evidence > 0);
}

static float n_above(const struct tail_tally *tally, float quality)
{
	return sum_from(tally->n_peaks, (int)ceilf(quality * TAIL_BINS));
}

/* The logarithm of the odds. What was learnt from few events is taken with a margin, here and below. */
static float thickening(const struct tail_tally *usual, const struct tail_tally *stretch)
{
	const float share = THICK_SHARE + UNSURE_PEAKS / n_above(usual, 0);

	return n_above(stretch, thick_threshold(usual)) * logf(THICK_RATIO) +
	       n_above(stretch, lone_threshold(usual)) * LONE_EVIDENCE -
	       share * n_above(stretch, 0) * (THICK_RATIO - 1) - THICK_FORGOTTEN;
}

static void judge(struct tail *tail, const struct tail_tally *stretch, enum unit unit)
{
	const struct tail_tally *usual = &tail->usual;
	const float deviation = deviation_of(usual);
	const float margin = (1 + UNSURE_STRETCHES / usual->n_stretches) * deviation;
	const float excess = stretch->mean_sum - mean_of(usual) - MAX(HIGH_OVER_MEAN, margin);

	weigh(&tail->thicker, &tail->is_thick, thickening(usual, stretch) / THICK_EVIDENCE);
	/* Sizes rise and fall as a matter of course. */
	if (unit != UNIT_SIZE)
		weigh(&tail->higher, &tail->is_high, excess / deviation / HIGH_EVIDENCE);
}

static void learn(struct tail *tail, const struct tail_tally *stretch)
{
	struct tail_tally *doubtful = &tail->doubtful;
	const bool is_in_doubt = tail->thicker > 0 || tail->higher > 0;

	/* It overshoots, so that a change is then learnt to the end. */
	tail->unlearnt_s += stretch->seconds * (is_in_doubt ? 1 : -HOLD_REGAINED);
	tail->unlearnt_s = CLAMP(tail->unlearnt_s, 0, HOLD_S + MEMORY_S);
	tally_add(doubtful, 1, stretch);
	if (!is_in_doubt || tail->unlearnt_s >= HOLD_S) {
		const float age = MIN(doubtful->seconds / MEMORY_S, doubtful->n_stretches / MEMORY_STRETCHES);

		tally_add(&tail->usual, expf(-age), doubtful);
	} else if (!tail->is_thick && !tail->is_high) {
		return;
	}
	*doubtful = (struct tail_tally){ 0 };
}

static float threshold_of(const struct tail *tail)
{
	const struct tail_tally *usual = &tail->usual;
	const float lone = lone_threshold(usual);

	if (tail->is_high)
		return mean_of(usual) + HIGH_OVER_MEAN;
	return tail->is_thick ? MIN(lone, thick_threshold(usual)) : lone;
}

static OUT_OF_LINE void end_stretch(struct tail *tail, const struct events *next)
{
	const float mean = (float)(tail->quality_sum / tail->n_events);
	struct tail_tally stretch = { .seconds = (float)(next->start_ns - tail->since_ns) / NS_PER_S,
		                      .n_stretches = 1,
		                      .mean_sum = mean,
		                      .square_sum = mean * mean };

	for (int bin = 0; bin < TAIL_BINS; bin++) {
		stretch.n_peaks[bin] = (float)tail->n_peaks[bin];
		tail->n_peaks[bin] = 0;
	}
	tail->n_events = tail->quality_sum = 0;
	if (tail->threshold > 0)
		judge(tail, &stretch, next->unit);
	learn(tail, &stretch);
	if (tail->threshold > 0 ||
	    (tail->usual.n_stretches >= KNOWN_STRETCHES && tail->usual.seconds >= KNOWN_S))
		tail->threshold = threshold_of(tail);
}

/* A run hides all but its peak. As many are taken to be at the peak as would account for its mean. */
static OUT_OF_LINE void take_slow(const struct tail *tail, const struct events *events, struct events *slow)
{
	const float usual = mean_of(&tail->usual);
	const float excess = events->mean - usual - deviation_of(&tail->usual);

	*slow = *events;
	if (events->mean > tail->threshold)
		return;
	slow->count = 1 + (uint64_t)((double)(events->count - 1) * MAX(excess, 0) / (events->peak - usual));
	slow->mean = events->peak;
}

bool tail_observe(struct tail *tail, const struct events *events, struct events *slow)
{
	/* A share describes a stretch of time, and not the event. */
	if (events->unit == UNIT_SHARE)
		return false;
	if (tail->n_events >= STRETCH_EVENTS && events->start_ns - tail->since_ns >= STRETCH_NS)
		end_stretch(tail, events);
	if (tail->n_events == 0)
		tail->since_ns = events->start_ns;
	tail->n_events += (double)events->count;
	tail->quality_sum += (double)(events->count - 1) * events->mean + events->peak;
	tail->n_peaks[bin_of(events->peak)]++;

	/* While the whole is high, a run's peak would be above the threshold in any case. */
	if ((tail->is_high ? events->mean : events->peak) <= tail->threshold || tail->threshold == 0)
		return false;
	take_slow(tail, events, slow);
	return true;
}
