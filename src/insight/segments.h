/* Cuts a series into stretches of one level, by joining neighbours for as long as any pair is alike. */
#pragma once

struct segment {
	int first;  /* its first bin */
	int length; /* how many values it has */
	double sum;
	double difference; /* from the next */
};

/* How surely two neighbours differ. Under 1 they are joined, the least first. */
typedef double segment_difference(const struct segment *before, const struct segment *after, double noise);

static inline double segment_mean(const struct segment *segment)
{
	return segment->sum / segment->length;
}

/* Takes one segment for each value, and returns how many are left. */
int segments_join(struct segment *segments, int n_segments, segment_difference *difference, double noise);
