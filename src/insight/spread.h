/* How one series' qualities are usually spread. Events that may belong to a change are held apart until that
 * is known, so that they spoil neither the figures before it nor those after. */
#pragma once

#include "fleet/quantiles.h"
#include "insight/change.h"
#include "insight/history.h"

/* Starts as zeros. */
struct spread {
	struct quantiles usual, held;
	struct totals usual_totals, held_totals; /* n_bins is how long they have been held */
	double n_events, n_runs;                 /* lately */
	double n_merged; /* those in runs too large for the peak to be the 99th percentile */

	/* As of the last spread_settle(), or zeros. */
	float variance;             /* of the mean of n events, times n */
	float reach_down, reach_up; /* how much further from the mean they lie than the variance shows */
	float n_settled_runs;       /* the most that the variance has come from */
	float high;                 /* three times the 99th percentile */
	float far;                  /* where an outlier begins */
};

/* Returns how many of the events are high. */
float spread_add(struct spread *spread, const struct events *events);

/* Once a bin: takes what is held for usual, unless it looks different. */
void spread_advance(struct spread *spread, bool expects_high);

/* Works out the thresholds again, if there are events enough. */
void spread_settle(struct spread *spread, bool keeps_high);

/* The qualities have shifted to this mean. What is held stays if it agrees, and the rest is forgotten. */
void spread_restart(struct spread *spread, double mean);

/* A run gives only its mean and its peak, so very large ones do not show the 99th percentile. */
static inline bool spread_shows_p99(const struct spread *spread)
{
	return 2 * spread->n_merged <= spread->n_events;
}

/* The usual median and 99th percentile. With too few events for those, they are made from this mean. */
struct figures spread_figures(const struct spread *spread, double mean);
