/* The events of one type and detail in the span to come, and what the type has left of its tick budget. */
#pragma once

#include "base/clock.h"
#include "lib/flush_interval.h"
#include "wire/batch.h"
#include "wire/run_sum.h"

/* The tick budget, as time: each tick costs this much, */
#define TICK_COST_NS (NS_PER_S / WIRE_TICKS_PER_S_MAX)
/* and a type may save up this much, so that the bursts of a random stream keep their ticks. */
#define TICK_SAVINGS_NS (15 * NS_PER_MS)

/* Without padding, since a flush may hold thousands in somebody else's program. */
struct __attribute__((packed, aligned(4))) timed_tick {
	int64_t time_ns;
	float quality;
};

struct tick_budget {
	int64_t paid_until_ns;
	uint64_t n_due; /* events of the span being sent that have yet to be charged */
	bool covers_span;
};

struct run_builder {
	struct text type, detail;
	enum unit unit;
	struct run_builder *next;
	struct tick_budget *budget; /* its own, or that of another builder of the type */
	struct tick_budget own_budget;
	struct run_sum sum;
	int64_t peak_ns;
	bool is_peak_timed, owns_ticks;
	uint32_t n_ties; /* ticks at the peak's quality */
	struct timed_tick *ticks;
	size_t n_ticks, ticks_capacity;
	size_t note_length;
	char note[WIRE_TEXT_MAX];
	char names[];
};

/* As many as a type can afford in the longest flush interval. */
enum { RUN_BUILDER_TICKS_MAX = (FLUSH_INTERVAL_MAX_MS * NS_PER_MS + TICK_SAVINGS_NS) / TICK_COST_NS };

/* NULL without memory. */
struct run_builder *run_builder_new(struct text type, struct text detail);
void run_builder_free(struct run_builder *builder);

/* Borrows the type and the ticks. Such a builder never allocates. Its unit, detail and budget may then be
 * set. */
void run_builder_init(struct run_builder *builder, struct text type,
                      struct timed_tick ticks[RUN_BUILDER_TICKS_MAX]);

void run_builder_tick(struct run_builder *builder, struct timed_tick tick, struct text note,
                      uint64_t *random);
void run_builder_count(struct run_builder *builder, uint64_t count, float mean, float peak, struct text note);

/* Call it for every builder of a span before any is settled, so that details keep or lose their ticks
 * together. */
void run_builder_declare(struct run_builder *builder);

/* Charges the events to the budget. Leaves the ticks in order if it covers them, and else only the peak's. */
void run_builder_settle(struct run_builder *builder, int64_t end_ns, int64_t span_ns);
void run_builder_keep_only_peak(struct run_builder *builder);

/* Borrows from the builder. */
struct wire_run run_builder_run(const struct run_builder *builder);

/* Forgets the events, and keeps the budget. */
void run_builder_empty(struct run_builder *builder);
