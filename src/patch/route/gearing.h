/* Gearing down: one sound for every so many of a cog's events, starting with its first. */
#pragma once

#include "wire/events.h"

/* Starts as zeros. */
struct gearing {
	double wait;                       /* events until the next sound */
	float n_events, quality_sum, peak; /* since the last */
	float usual_peak;
};

/* Leaves in events what is to sound, which may be nothing. A sound has the mean quality of the events that it
 * stands for, or that of an outlier among them. */
void gearing_apply(struct gearing *gearing, double ratio, struct events *events);
