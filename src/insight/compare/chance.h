/* How much of a difference between two runs chance could explain. Neighbouring events share their noise, so
 * the observations are blocks of time. */
#pragma once

#include "insight/compare/summary.h"

/* Fewer events have no 99th percentile. */
enum { P99_EVENTS_MIN = 100 };

/* A shift from one run to the other, and the part of it that is beyond chance, which is 0 or has its sign. */
struct difference {
	double seen, sure;
};

/* The normal deviate that keeps a false finding rare among so many tests. The others take it as z. */
double chance_deviate(size_t n_tests);

/* In quality. */
struct difference chance_of_quality(const struct tally *before, const struct tally *after,
                                    enum statistic statistic, double z);

/* In doublings of the count, after it is divided by the growth that is expected. */
struct difference chance_of_count(const struct tally *before, const struct tally *after, double growth,
                                  double z);

/* Whether the other run, which would be expected to have so many times its events, can have none by chance.
 */
bool chance_explains_absence(const struct tally *present, double growth, bool counts_bursts, double z);
