/* A series whose events come in bursts with silence between, such as those of a job on a timer. If the bursts
 * keep a period they are one routine, and only a burst that is missing, early or outsized is a change. */
#pragma once

#include "insight/change_log.h"
#include "insight/history.h"

#define PULSES_SILENCE_NS NS_PER_S

/* Starts as zeros. */
struct pulses {
	int64_t start_ns, end_ns;  /* of the latest burst */
	double count, quality_sum; /* 0 once that is over */
	int64_t previous_start_ns;
	double usual_count, usual_quality;
	struct recurrence recurrence;
	unsigned n_early;
	unsigned n_extra; /* bursts between its turns, until none has come for an hour */
	int64_t extra_ns;
	struct record *routine, *outsized; /* or NULL */
};

/* Ends the burst under way. */
void pulses_end_burst(struct pulses *pulses, struct subject *subject, const struct history *history);

static inline void pulses_add(struct pulses *pulses, struct subject *subject, const struct history *history,
                              const struct events *events, int64_t start_ns)
{
	if (pulses->count > 0 && start_ns - pulses->end_ns > PULSES_SILENCE_NS)
		pulses_end_burst(pulses, subject, history);
	if (pulses->count == 0)
		pulses->start_ns = start_ns;
	if (start_ns + events->span_ns > pulses->end_ns)
		pulses->end_ns = start_ns + events->span_ns;
	pulses->count += (double)events->count;
	pulses->quality_sum += (double)events->count * events->mean;
}

void pulses_advance(struct pulses *pulses, struct subject *subject, const struct history *history,
                    int64_t now_ns);

/* Forgets the period. Its routine stays in the log. */
void pulses_reset(struct pulses *pulses);
