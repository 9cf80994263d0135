#include "insight/profile/wall_time.h"

#include "base/macros.h"

/* Sampling puts up to this much of a slice into its neighbour. */
#define SPILL_MAX 0.25

/* Turns each claim's seconds into the part of them that it is granted. spill is the work that the slice
 * before had no room for; returns this slice's. */
static double grant(double claimed[N_CLAIMS], double seconds, double spill)
{
	const double work = claimed[CLAIM_WORK] > 0 ? claimed[CLAIM_WORK] + spill : 0;
	double left = seconds;

	for (enum claim claim = 0; claim < N_CLAIMS; claim++) {
		const double granted = MIN(claim == CLAIM_WORK ? work : claimed[claim], left);

		claimed[claim] = claimed[claim] > 0 ? granted / claimed[claim] : 0;
		left -= granted;
	}
	return CLAMP(work - seconds, 0, SPILL_MAX * seconds);
}

void wall_time_share(const struct timeline *timeline, struct source_timeline *source)
{
	double claimed[TIMELINE_SLICES_MAX][N_CLAIMS] = { 0 };
	double spill = 0;

	for (const struct activity *activity = source->activities; activity; activity = activity->next)
		for (size_t i = 0; i < timeline->n_slices; i++)
			claimed[i][activity->claim] += activity->slice[i];
	for (size_t i = 0; i < timeline->n_slices; i++)
		spill = grant(claimed[i], timeline_slice_seconds(timeline, source, i), spill);
	for (struct activity *activity = source->activities; activity; activity = activity->next)
		for (size_t i = 0; i < timeline->n_slices; i++)
			activity->slice[i] = (float)(activity->slice[i] * claimed[i][activity->claim]);
}
