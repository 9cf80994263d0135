#include "patch/route/gearing.h"

#include "base/macros.h"

#include <math.h>

/* The highest of a hundred spread-out qualities is always high, so an outlier must beat the usual highest. */
#define OUTLIER_MARGIN 0.2F
#define USUAL_SHARE 0.125F

void gearing_apply(struct gearing *gearing, double ratio, struct events *events)
{
	const double count = (double)events->count;
	const double wait = MIN(gearing->wait, ratio);
	const double n_sounds = count > wait ? ceil((count - wait) / ratio) : 0;

	gearing->wait = CLAMP(wait + n_sounds * ratio - count, 0, ratio);
	gearing->n_events += (float)count;
	gearing->quality_sum += (float)count * events->mean;
	gearing->peak = MAX(gearing->peak, events->peak);
	if (n_sounds < count)
		events->count = (uint64_t)n_sounds;
	if (!events->count)
		return;

	const float usual = gearing->usual_peak > 0 ? gearing->usual_peak : gearing->peak;

	events->mean = MIN(gearing->quality_sum / gearing->n_events, gearing->peak);
	events->peak = n_sounds > 1 || gearing->peak > usual + OUTLIER_MARGIN ? gearing->peak : events->mean;
	*gearing = (struct gearing){
		.wait = gearing->wait,
		.usual_peak = MAX(usual + (gearing->peak - usual) * USUAL_SHARE, 1e-6F),
	};
}
