/* Seeded random traffic for the insight. It may be made in any order, and is heard in order of time. */
#pragma once

#include "base/random.h"
#include "tests/unit/observe.h"

#define START_NS (1000 * NS_PER_S)

struct traffic {
	const char *type, *source, *detail, *note; /* these must last until the events are heard */
	double rate;
	float quality, spread;
	unsigned clump;
	enum unit unit;
};

static struct cogs *cogs;
static struct insight *insight;
static uint64_t seed;
static struct {
	size_t length, capacity, n_heard;
	struct events *events;
} waiting;

static inline int set_up(void **state)
{
	(void)state;
	cogs = cogs_new(1);
	insight = insight_new(cogs, START_NS, 1);
	waiting.length = waiting.n_heard = 0;
	return 0;
}

static inline int tear_down(void **state)
{
	(void)state;
	insight_free(insight);
	cogs_free(cogs);
	return 0;
}

static inline int64_t ns_at(double seconds)
{
	return START_NS + (int64_t)(seconds * NS_PER_S);
}

static inline double seconds_at(int64_t ns)
{
	return (double)(ns - START_NS) / NS_PER_S;
}

static inline void hear(const struct events *events)
{
	insight_advance(insight, events->start_ns);
	observe(cogs, NULL, insight, events, events->start_ns);
}

static inline struct events events_of(struct traffic traffic, double at_s)
{
	const double normal = sqrt(-2 * log(1 - random_unit(&seed))) * cos(2 * M_PI * random_unit(&seed));
	const float quality = (float)CLAMP(traffic.quality + traffic.spread * normal, 0, 1);

	return (struct events){
		.type = text_of(traffic.type ? traffic.type : "db.query"),
		.source = text_of(traffic.source ? traffic.source : "host/app"),
		.note = text_of(traffic.note ? traffic.note : ""),
		.detail = text_of(traffic.detail ? traffic.detail : ""),
		.unit = traffic.unit,
		.start_ns = ns_at(at_s),
		.count = MAX(traffic.clump, 1),
		.mean = quality,
		.peak = quality,
	};
}

static inline void emit(struct traffic traffic, double at_s)
{
	if (waiting.length == waiting.capacity) {
		waiting.capacity = 2 * waiting.capacity + 1024;
		waiting.events = reallocarray(waiting.events, waiting.capacity, sizeof(struct events));
	}
	waiting.events[waiting.length++] = events_of(traffic, at_s);
}

/* For names that do not last. */
static inline void emit_now(struct traffic traffic, double at_s)
{
	const struct events events = events_of(traffic, at_s);

	hear(&events);
}

static inline void send_traffic(struct traffic traffic, double from_s, double to_s)
{
	while ((from_s -= log(1 - random_unit(&seed)) * MAX(traffic.clump, 1) / traffic.rate) < to_s)
		emit(traffic, from_s);
}

static inline int by_start(const void *a, const void *b)
{
	const int64_t first = ((const struct events *)a)->start_ns,
		      second = ((const struct events *)b)->start_ns;

	return (first > second) - (first < second);
}

static inline void hear_until(double at_s)
{
	if (waiting.length)
		qsort(waiting.events + waiting.n_heard, waiting.length - waiting.n_heard,
		      sizeof(struct events), by_start);
	for (; waiting.n_heard < waiting.length && waiting.events[waiting.n_heard].start_ns < ns_at(at_s);
	     waiting.n_heard++)
		hear(&waiting.events[waiting.n_heard]);
	if (waiting.n_heard == waiting.length)
		waiting.length = waiting.n_heard = 0;
	insight_advance(insight, ns_at(at_s));
}
