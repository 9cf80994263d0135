/* One type's events in the span to come, and what it has left of its tick budget. */
#pragma once

#include "wire/batch.h"

struct timed_tick {
	int64_t time_ns;
	float quality;
};

struct gathering {
	struct text type; /* first, so that a gathering can be compared as its type */
	struct gathering *next;
	int64_t paid_until_ns;
	uint64_t count;
	double sum;
	struct timed_tick peak;
	bool is_peak_timed, owns_ticks;
	uint32_t n_ties; /* ticks at the peak's quality */
	struct timed_tick *ticks;
	size_t n_ticks, ticks_capacity;
	size_t note_length;
	char note[WIRE_TEXT_MAX];
	char type_bytes[];
};

enum { GATHERING_TICKS_MAX = 1024 };

/* NULL without memory. gathering_free() takes a gathering, in the form that tdestroy() wants. */
struct gathering *gathering_new(struct text type);
void gathering_free(void *pointer);

/* Borrows the type and the ticks. Such a gathering never allocates. */
void gathering_init(struct gathering *gathering, struct text type,
                    struct timed_tick ticks[GATHERING_TICKS_MAX]);

void gathering_tick(struct gathering *gathering, struct timed_tick tick, struct text note, uint64_t *random);
void gathering_count(struct gathering *gathering, uint64_t count, float mean, float peak, struct text note);

/* Charges the events to the budget. Leaves the ticks in order if it covers them, and else only the peak's. */
void gathering_settle(struct gathering *gathering, int64_t end_ns, int64_t span_ns);
void gathering_keep_only_peak(struct gathering *gathering);

/* Borrows from the gathering. */
struct wire_run gathering_run(const struct gathering *gathering);

/* Forgets the events, and keeps the budget. */
void gathering_empty(struct gathering *gathering);
