/* Each kind of evidence is a cumulative sum (CUSUM): the log-likelihood ratio of "it has changed" against "it
 * has not", kept from going below zero. No test finds a change sooner for the same rate of false alarms. */
#include "patch/route/habit.h"

#include "base/clock.h"
#include "base/macros.h"

#include <math.h>

#define SINK_FROM_S 5.0
#define SINK_TO_S 60.0
/* Rarer events than this are each worth hearing. */
#define LONGEST_GAP_S 10.0
/* It judges nothing by fewer events. After the rest it stops learning, so that a slow change adds up. */
#define FEWEST_EVENTS 30.0
#define ENOUGH_EVENTS 4000.0

/* Half the rate adds 0.15 for each expected event, and twice the rate 0.39. Chance reaches the first of these
 * once in about a million events. */
#define SLOWER_PROOF 12.0
#define FASTER_PROOF 20.0
#define QUALITY_PROOF 18.0
/* A faster stream's events count for less, so that a change has to last: a hiccup of 20 ms is none. */
#define FULL_WEIGHT_RATE 650.0

/* The least change of quality that matters: a duration tripling. */
#define QUALITY_CHANGE 0.06
#define STRETCH_EVENTS 20.0
#define STRETCH_S 0.025
#define STRETCHES_REMEMBERED 200.0
/* What the estimate of a random stream's clumping stays under. */
#define CLUMPING_NOISE 0.4

static void begin_again(struct habit *habit, int64_t now_ns)
{
	*habit = (struct habit){
		.since_ns = now_ns,
		.last_ns = now_ns,
		.has_begun = true,
		.clumping.excess = habit->clumping.excess,
	};
}

/* By the difference between neighbouring stretches, which one real change hardly affects. */
static void learn_clumping(struct clumping *clumping, double count, double expected, double rate)
{

	clumping->n_events += count;
	clumping->n_expected += expected;
	if (clumping->n_expected < MAX(STRETCH_EVENTS, STRETCH_S * rate))
		return;

	const double deviation = (clumping->n_events - clumping->n_expected) / sqrt(clumping->n_expected);
	const double variance = pow(deviation - clumping->previous, 2) / 2;

	if (clumping->has_previous)
		clumping->excess +=
			(MIN(variance, 9 * (1 + MAX(clumping->excess, 0))) - 1 - clumping->excess) /
			STRETCHES_REMEMBERED;
	clumping->previous = deviation;
	clumping->has_previous = true;
	clumping->n_events = clumping->n_expected = 0;
}

static bool has_new_rate(struct habit *habit, double count, double elapsed_s, double rate)
{
	const double expected = rate * elapsed_s;
	const double clumping = 1 + 1.5 * MAX(habit->clumping.excess - CLUMPING_NOISE, 0);
	const double weight = 1 / MAX(clumping, rate / FULL_WEIGHT_RATE);

	learn_clumping(&habit->clumping, count, expected, rate);
	habit->faster = MAX(habit->faster + weight * (count * M_LN2 - expected), 0);
	habit->slower = MAX(habit->slower + weight * (expected / 2 - count * M_LN2), 0);
	return habit->faster > FASTER_PROOF || habit->slower > SLOWER_PROOF;
}

static bool has_new_quality(struct habit *habit, double count, double quality, double rate)
{
	const double share = 1 / MAX(1, rate / FULL_WEIGHT_RATE);
	const double spread = MAX(sqrt(habit->quality_variance * share), QUALITY_CHANGE);
	const double change = MAX(0.7 * spread, QUALITY_CHANGE);
	/* A few outliers are no change, however far out. */
	const double reach = MAX(3 * spread / sqrt(MAX(count * share, 1)), 2 * change);
	const double deviation = CLAMP(quality - habit->quality_sum / habit->n_events, -reach, reach);
	const double weight = count * share * change / (spread * spread);

	habit->heavier = MAX(habit->heavier + weight * (deviation - change / 2), 0);
	habit->lighter = MAX(habit->lighter - weight * (deviation + change / 2), 0);
	return MAX(habit->heavier, habit->lighter) > QUALITY_PROOF;
}

static void learn(struct habit *habit, double count, double elapsed_s, double quality)
{
	if (habit->n_events > ENOUGH_EVENTS && habit->duration_s > SINK_TO_S)
		return;
	if (habit->n_events > 0) {
		const double deviation = quality - habit->quality_sum / habit->n_events;

		habit->quality_variance +=
			(count * deviation * deviation - habit->quality_variance) / ++habit->n_samples;
	}
	habit->n_events += count;
	habit->duration_s += elapsed_s;
	habit->quality_sum += count * quality;
}

static bool has_changed(struct habit *habit, double count, double elapsed_s, double quality)
{
	if (habit->n_events < FEWEST_EVENTS || habit->duration_s < 4 * STRETCH_S)
		return false;

	const double rate = habit->n_events / habit->duration_s;

	return has_new_rate(habit, count, elapsed_s, rate) || has_new_quality(habit, count, quality, rate);
}

float habit_observe(struct habit *habit, const struct events *events)
{
	const int64_t now_ns = MAX(events->start_ns + events->span_ns, habit->last_ns);
	const double elapsed_s = (double)(now_ns - habit->last_ns) / NS_PER_S;
	const double count = (double)events->count;

	if (!habit->has_begun || elapsed_s > LONGEST_GAP_S ||
	    has_changed(habit, count, elapsed_s, events->mean)) {
		begin_again(habit, now_ns);
		return 0;
	}
	learn(habit, count, elapsed_s, events->mean);
	habit->last_ns = now_ns;

	const double steady_s = (double)(now_ns - habit->since_ns) / NS_PER_S;

	return (float)CLAMP(
		MIN((steady_s - SINK_FROM_S) / (SINK_TO_S - SINK_FROM_S), habit->n_events / FEWEST_EVENTS), 0,
		1);
}
