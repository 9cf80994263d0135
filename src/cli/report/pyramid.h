/* Many series over time, at steps that shrink eightfold down to a millisecond, in bounded memory and within a
 * budget of bytes. Where the budget is short, the finer levels are kept only around a few moments. */
#pragma once

#include "cli/report/blocks.h"
#include "wire/events.h"

enum { PYRAMID_MOMENTS_MAX = 64 };

struct pyramid_plan {
	int64_t length_ns;
	size_t budget;     /* for the levels that are kept whole; the moments get half as much again */
	bool has_overview; /* a level without histograms, in early blocks, for a view of the whole */
	size_t n_moments;
	int64_t moment_ns[PYRAMID_MOMENTS_MAX]; /* the most important first */
};

struct pyramid;

/* Borrows all three. NULL without memory. */
struct pyramid *pyramid_new(const struct pyramid_plan *plan, struct blocks *blocks, struct problem *problem);
void pyramid_free(struct pyramid *pyramid);

/* Takes their times, which count from 0 and come in order, their count and their qualities. The series is
 * below TILE_SERIES_MAX. Returns 0 or -errno. */
int pyramid_add(struct pyramid *pyramid, uint32_t series, const struct events *events);

/* Chooses what goes into the page, and writes an array of the levels. Each has its step in
 * seconds, and its tiles as [first bin, end bin, block], where block -1 was left out. Returns 0 or -errno. */
int pyramid_finish(struct pyramid *pyramid, FILE *json);
