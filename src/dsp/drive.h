/* How fast and how hard a voice is being driven: its recent rate and quality. */
#pragma once

/* Starts as zeros. */
struct drive {
	float rate; /* events a second: 0 after a lone event, and falling once the next is overdue */
	float mean_quality;
	float idle_s;              /* since the last event */
	float n_gaps, duration_s;  /* sums that forget together */
	float n_events;            /* how many mean_quality rests on */
	float rush_events, rush_s; /* the latest events, for as long as they have come far faster than rate */
};

/* [process] Takes in the n_events of the last elapsed_s, which is one block or a whole silence. */
void drive_advance(struct drive *drive, float elapsed_s, float n_events, float quality_sum);
