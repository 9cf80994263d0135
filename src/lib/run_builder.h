/* One type's events in the span to come, and what it has left of its tick budget. */
#pragma once

#include "base/clock.h"
#include "wire/batch.h"
#include "wire/run_sum.h"

/* The tick budget, as time: each tick costs this much, */
#define TICK_COST_NS (NS_PER_S / WIRE_TICKS_PER_S_MAX)
/* and a type may save up this much, so that the bursts of a random stream keep their ticks. */
#define TICK_SAVINGS_NS (15 * NS_PER_MS)

struct timed_tick {
	int64_t time_ns;
	float quality;
};

struct run_builder {
	struct text type; /* first, so that a builder can be compared as its type */
	struct run_builder *next;
	int64_t paid_until_ns;
	struct run_sum sum;
	int64_t peak_ns;
	bool is_peak_timed, owns_ticks;
	uint32_t n_ties; /* ticks at the peak's quality */
	struct timed_tick *ticks;
	size_t n_ticks, ticks_capacity;
	size_t note_length;
	char note[WIRE_TEXT_MAX];
	char type_bytes[];
};

enum { RUN_BUILDER_TICKS_MAX = 1024 };

/* NULL without memory. run_builder_free() takes a builder, in the form that tdestroy() wants. */
struct run_builder *run_builder_new(struct text type);
void run_builder_free(void *pointer);

/* Borrows the type and the ticks. Such a builder never allocates. */
void run_builder_init(struct run_builder *builder, struct text type,
                      struct timed_tick ticks[RUN_BUILDER_TICKS_MAX]);

void run_builder_tick(struct run_builder *builder, struct timed_tick tick, struct text note,
                      uint64_t *random);
void run_builder_count(struct run_builder *builder, uint64_t count, float mean, float peak, struct text note);

/* Charges the events to the budget. Leaves the ticks in order if it covers them, and else only the peak's. */
void run_builder_settle(struct run_builder *builder, int64_t end_ns, int64_t span_ns);
void run_builder_keep_only_peak(struct run_builder *builder);

/* Borrows from the builder. */
struct wire_run run_builder_run(const struct run_builder *builder);

/* Forgets the events, and keeps the budget. */
void run_builder_empty(struct run_builder *builder);
