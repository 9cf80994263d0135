/* How fast and how hard a voice is being driven: its recent rate and quality. */
#pragma once

/* Starts as zeros. */
struct drive {
	float rate; /* events a second */
	float mean_quality;
	float n_events, duration_s, quality_sum; /* sums that forget together */
};

/* [process] Takes in the n_events of the last elapsed_s, which is one block or a whole silence. */
void drive_advance(struct drive *drive, float elapsed_s, float n_events, float quality_sum);
