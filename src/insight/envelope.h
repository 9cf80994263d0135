/* The highest and the lowest rates that a series has had, over stretches of every length. With hindsight it
 * shows that a burst or a lull was only what the series does all the time. */
#pragma once

#include "insight/history.h"

enum { ENVELOPE_SCALES = 11, ENVELOPE_EPOCHS = 48 };

/* Starts as zeros. */
struct envelope {
	int64_t first_bin, n_bins;
	int epoch_doublings;         /* epochs grow as the series ages, until the oldest are dropped */
	float half[ENVELOPE_SCALES]; /* the count in the first half of each block under way */
	/* Of blocks of 2^scale bins: the logarithms of their counts, with 0 for no block. */
	struct extremes {
		uint8_t low, high;
	} epoch[ENVELOPE_EPOCHS][ENVELOPE_SCALES];
};

/* Takes in the next bin. Bins that were left out are not known. */
void envelope_add(struct envelope *envelope, int64_t bin, float count);

/* A time at one rate, which was a departure from another. */
struct spell {
	double seconds, rate, other_rate;
};

/* Whether spells about as long and as far out are common, between two times or else outside them. */
bool envelope_has_often(const struct envelope *envelope, const struct spell *spell, int64_t from_ns,
                        int64_t to_ns, bool is_between);

/* Whether such spells have come about as often as now since the series began. */
bool envelope_had_always(const struct envelope *envelope, const struct spell *spell);
