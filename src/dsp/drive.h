/* How fast and how hard a voice is being driven: its recent rate and quality. */
#pragma once

#include "dsp/lanes.h"

/* Starts as zeros. */
struct drive {
	lanes rate; /* events a second: 0 after a lone event, and falling once the next is overdue */
	lanes mean_quality;
	lanes idle_s;              /* since the last event */
	lanes n_gaps, duration_s;  /* sums that forget together */
	lanes n_events;            /* how many mean_quality rests on */
	lanes rush_events, rush_s; /* the latest events, for as long as they have come far faster than rate */
};

/* [process] Takes in the n_events of the last elapsed_s, which is one block or a whole silence. */
void drive_advance(struct drive *drive, float elapsed_s, lanes n_events, lanes quality_sum);

/* [process] */
void drive_copy_lane(struct drive *to, int to_lane, const struct drive *from, int from_lane);
