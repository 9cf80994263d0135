/* Each slice starts as a phase, and the most alike neighbours are joined, by Ward's method, until those that
 * are left are few, long and unlike each other. */
#include "insight/profile/phases.h"

#include "base/clock.h"
#include "base/macros.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

/* Above a half, so that a mix of two activities takes in a stretch of either: a loop is one phase. */
#define DISTANCE_MIN 0.6
#define LENGTH_SHARE_MIN 0.06
#define LENGTH_MIN_S 0.2

/* The heaviest activities have a column each, and the rest share the last. */
enum { COLUMNS = 32 };

struct segment {
	size_t end;
	double seconds;
	double weight, column[COLUMNS]; /* seconds of the activities, and of each */
};

static double wall_seconds(const struct activity *activity, size_t n_slices)
{
	double seconds = 0;

	for (size_t i = 0; i < n_slices; i++)
		seconds += activity->slice[i];
	return seconds;
}

/* Waiting for a processor comes of what else the machine does, so it makes no phase. */
static bool marks_phase(const struct activity *activity)
{
	return activity->state != THREAD_READY;
}

static void choose_columns(const struct source_timeline *source, size_t n_slices,
                           const struct activity *chosen[COLUMNS - 1])
{
	double weight[COLUMNS - 1] = { 0 };

	for (const struct activity *activity = source->activities; activity; activity = activity->next) {
		const double seconds = marks_phase(activity) ? wall_seconds(activity, n_slices) : 0;
		size_t least = 0;

		for (size_t i = 1; i < COLUMNS - 1; i++)
			least = weight[i] < weight[least] ? i : least;
		if (seconds > weight[least]) {
			weight[least] = seconds;
			chosen[least] = activity;
		}
	}
}

static void fill(struct segment *segments, const struct timeline *timeline,
                 const struct source_timeline *source)
{
	const struct activity *chosen[COLUMNS - 1] = { 0 };

	choose_columns(source, timeline->n_slices, chosen);
	for (size_t i = 0; i < timeline->n_slices; i++)
		segments[i] = (struct segment){ .end = i + 1,
			                        .seconds = timeline_slice_seconds(timeline, source, i) };
	for (const struct activity *activity = source->activities; activity; activity = activity->next) {
		size_t column = 0;

		while (column < COLUMNS - 1 && chosen[column] != activity)
			column++;
		for (size_t i = 0; marks_phase(activity) && i < timeline->n_slices; i++) {
			segments[i].column[column] += activity->slice[i];
			segments[i].weight += activity->slice[i];
		}
	}
}

/* From 0 for the same shares to 1 for nothing in common. */
static double distance(const struct segment *a, const struct segment *b)
{
	double sum = 0;

	if (a->weight <= 0 || b->weight <= 0)
		return a->weight > 0 || b->weight > 0;
	for (size_t i = 0; i < COLUMNS; i++)
		sum += fabs(a->column[i] / a->weight - b->column[i] / b->weight);
	return sum / 2;
}

/* The first of the two neighbours to join next, or length if none should be. */
static size_t next_to_join(const struct segment *segments, size_t length, double shortest_s)
{
	size_t best = length;
	double least = INFINITY;

	for (size_t i = 0; i + 1 < length; i++) {
		const double a = segments[i].seconds, b = segments[i + 1].seconds;
		const double apart = distance(&segments[i], &segments[i + 1]);
		const double cost = a * b > 0 ? apart * apart * a * b / (a + b) : 0;

		if (cost < least && (length > PHASES_MAX || apart < DISTANCE_MIN || MIN(a, b) < shortest_s)) {
			least = cost;
			best = i;
		}
	}
	return best;
}

static void join(struct segment *first, size_t n_after)
{
	first->end = first[1].end;
	first->seconds += first[1].seconds;
	first->weight += first[1].weight;
	for (size_t i = 0; i < COLUMNS; i++)
		first->column[i] += first[1].column[i];
	memmove(first + 1, first + 2, (n_after - 1) * sizeof(*first));
}

int phases_find(const struct timeline *timeline, const struct source_timeline *source,
                size_t ends[PHASES_MAX])
{
	const double seconds = (double)(source->last_ns - source->first_ns) / NS_PER_S;
	const double shortest_s = MAX(LENGTH_SHARE_MIN * seconds, LENGTH_MIN_S);
	size_t length = timeline->n_slices;
	struct segment *segments = calloc(length, sizeof(*segments));

	if (!segments)
		return -ENOMEM;
	fill(segments, timeline, source);
	for (size_t at; (at = next_to_join(segments, length, shortest_s)) < length; length--)
		join(&segments[at], length - at - 1);
	for (size_t i = 0; i < length; i++)
		ends[i] = segments[i].end;
	free(segments);
	return (int)length;
}
