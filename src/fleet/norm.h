/* What is normal among the latest values, whatever a few of them do: the quantiles of a fading histogram. */
#pragma once

enum { NORM_BUCKETS = 128 };

/* Starts as zeros. */
struct norm {
	float low, median, high; /* as of the last norm_settle() */
	struct {
		float weight, sum;
	} bucket[NORM_BUCKETS];
};

/* The position, from 0 to 1, says how large the value is on the scale that suits it. */
void norm_add(struct norm *norm, float position, float value, float weight);

/* tail is the share of the weight that lies under low, and again over high. */
void norm_settle(struct norm *norm, float tail);

/* Halves the weight of all so far. */
void norm_fade(struct norm *norm);
