#include "insight/onset.h"

#include "base/macros.h"

#include <math.h>
#include <stdlib.h>

/* The bins have placed the step this well already. */
#define REACH_NS (NS_PER_S / 2)
/* Stands for a rate of 0, as a share of the other. */
#define SILENT_SHARE 1e-6

/* The split with the greatest likelihood. What lies after the reach counts alike for all, and is left out. */
void onset_marks_release(struct onset_marks *marks)
{
	free(marks->ring);
}

struct onset_mark *onset_marks_extend(struct onset_marks *marks, int64_t ns)
{
	if (marks->length && !marks->ring) {
		marks->ring = malloc(ONSET_MARKS * sizeof(*marks->ring));
		if (marks->ring)
			marks->ring[0] = marks->first;
		else
			marks->length = 0;
	}

	struct onset_mark *mark = marks->ring ? &marks->ring[marks->length % ONSET_MARKS] : &marks->first;

	marks->length++;
	*mark = (struct onset_mark){ .ns = ns };
	return mark;
}

int64_t onset_find(const struct onset_marks *marks, const struct onset_step *step)
{
	const struct onset_mark *ring = marks->ring ? marks->ring : &marks->first;
	const uint64_t first = marks->length - MIN(marks->length, ONSET_MARKS);
	const double floor = SILENT_SHARE * MAX(step->before, step->after);
	const bool is_falling_rate = step->is_of_rate && step->after < step->before;
	double sum = 0, best = -INFINITY;
	int64_t best_ns = step->near_ns;

	if (first && ring[first % ONSET_MARKS].ns > step->near_ns)
		return best_ns;
	for (uint64_t i = marks->length; i-- > first;) {
		const struct onset_mark *mark = &ring[i % ONSET_MARKS];
		const double sum_after_it = sum;

		if (mark->ns > step->near_ns + REACH_NS)
			continue;
		if (mark->ns < step->near_ns - REACH_NS && (best > -INFINITY || !is_falling_rate))
			break;
		if (step->is_of_rate)
			sum += mark->count * log(MAX(step->after, floor) / MAX(step->before, floor));
		else
			sum += (mark->quality_sum - mark->count * (step->before + step->after) / 2) *
			       (step->after - step->before);

		const double seconds = step->is_of_rate ? (double)(step->near_ns - mark->ns) / NS_PER_S : 0;
		const double likelihood =
			(is_falling_rate ? sum_after_it : sum) - (step->after - step->before) * seconds;

		if (likelihood > best) {
			best = likelihood;
			best_ns = mark->ns;
		}
	}
	return best_ns;
}
