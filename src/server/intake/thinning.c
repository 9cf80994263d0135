#include "server/intake/thinning.h"

#include "base/clock.h"
#include "base/macros.h"
#include "base/random.h"
#include "wire/batch.h"
#include "wire/run_sum.h"

#include <stdlib.h>

/* Under a long delay a run stays open for a while, or the schedule would fill with short ones. */
#define OPEN_MAX_NS (50 * NS_PER_MS)
#define RELEASE_AHEAD_NS (150 * NS_PER_MS)

enum { SLOTS = 2048, WAYS = 8 };

struct run {
	struct events events; /* its count, qualities and span are set on release */
	struct run_sum sum;   /* empty if the slot is free */
	int64_t end_ns, opened_ns;
	uint64_t hash;
	bool is_listed;
	char type[WIRE_TEXT_MAX], source[WIRE_TEXT_MAX], note[WIRE_TEXT_MAX], detail[DETAIL_MAX];
};

struct thinning {
	thinning_sink *sink;
	void *context;
	uint64_t seed;
	struct run *latest;
	size_t n_listed;
	struct run *listed[SLOTS];
	struct run slot[SLOTS];
};

struct thinning *thinning_new(thinning_sink *sink, void *context, uint64_t seed)
{
	struct thinning *thinning = calloc(1, sizeof(*thinning));

	if (thinning) {
		thinning->sink = sink;
		thinning->context = context;
		thinning->seed = seed;
		thinning->latest = thinning->slot;
	}
	return thinning;
}

void thinning_free(struct thinning *thinning)
{
	free(thinning);
}

static void release(struct thinning *thinning, struct run *run, int64_t now_ns)
{
	if (!run->sum.count)
		return;
	run->events.span_ns = (uint32_t)(run->end_ns - run->events.start_ns);
	run->events.count = run->sum.count;
	run->events.mean = run_sum_mean(&run->sum);
	run->events.peak = run->sum.peak;
	thinning->sink(thinning->context, &run->events, now_ns);
	run->sum = (struct run_sum){ 0 };
}

static bool is_for(const struct run *run, const struct events *events)
{
	return run->sum.count && run->events.is_late == events->is_late && run->events.unit == events->unit &&
	       text_equal(run->events.detail, events->detail) && text_equal(run->events.type, events->type) &&
	       text_equal(run->events.source, events->source);
}

/* The open run of the cog and detail, or else the slot with the fewest events. */
static struct run *find(struct thinning *thinning, const struct events *events)
{
	if (is_for(thinning->latest, events))
		return thinning->latest;

	const uint64_t cog_hash =
		random_hash(random_hash(thinning->seed, events->type.bytes, events->type.length),
	                    events->source.bytes, events->source.length);
	const uint64_t hash = events->detail.length
	                              ? random_hash(cog_hash, events->detail.bytes, events->detail.length)
	                              : cog_hash;
	struct run *ways = &thinning->slot[hash % (SLOTS / WAYS) * WAYS];
	struct run *least = ways;

	for (struct run *run = ways; run < ways + WAYS; run++) {
		if (run->hash == hash && is_for(run, events))
			return run;
		if (run->sum.count < least->sum.count)
			least = run;
	}
	least->hash = hash;
	return least;
}

static struct text keep(char at[WIRE_TEXT_MAX], struct text text)
{
	return text_copy(at, text_shorten(text, WIRE_TEXT_MAX));
}

static void open_run(struct thinning *thinning, struct run *run, const struct events *events, int64_t now_ns)
{
	run->events = (struct events){
		.type = keep(run->type, events->type),
		.source = keep(run->source, events->source),
		.unit = events->unit,
		.detail = text_copy(run->detail, text_shorten(events->detail, DETAIL_MAX)),
		.start_ns = events->start_ns,
		.is_late = events->is_late,
		.is_thinned = true,
	};
	run->end_ns = events->start_ns;
	run->opened_ns = now_ns;
	if (!run->is_listed)
		thinning->listed[thinning->n_listed++] = run;
	run->is_listed = true;
}

/* A run must neither bridge a lull nor outgrow its span. */
static bool can_take(const struct run *run, const struct events *events)
{
	const int64_t end_ns = events->start_ns + events->span_ns;

	return events->start_ns - run->end_ns <= OPEN_MAX_NS &&
	       run->events.start_ns - end_ns <= OPEN_MAX_NS &&
	       MAX(end_ns, run->end_ns) - MIN(events->start_ns, run->events.start_ns) <= UINT32_MAX;
}

enum thinning_cost thinning_add(struct thinning *thinning, const struct events *events, int64_t now_ns)
{
	if (!events->count)
		return THINNING_JOINED;

	struct run *run = thinning->latest = find(thinning, events);
	const bool displaces = run->sum.count && !is_for(run, events);

	if (displaces || (run->sum.count && !can_take(run, events)))
		release(thinning, run, now_ns);

	const bool is_new = !run->sum.count;

	if (is_new)
		open_run(thinning, run, events, now_ns);
	if (run_sum_add(&run->sum, events->count, events->mean, events->peak))
		run->events.note = keep(run->note, events->note);
	run->events.start_ns = MIN(run->events.start_ns, events->start_ns);
	run->end_ns = MAX(run->end_ns, events->start_ns + events->span_ns);
	if (displaces)
		return THINNING_DISPLACED;
	return is_new ? THINNING_OPENED : THINNING_JOINED;
}

void thinning_release(struct thinning *thinning, int64_t now_ns)
{
	size_t n_kept = 0;

	for (size_t i = 0; i < thinning->n_listed; i++) {
		struct run *run = thinning->listed[i];

		run->is_listed = now_ns - run->opened_ns < OPEN_MAX_NS &&
		                 run->events.start_ns - now_ns > RELEASE_AHEAD_NS;
		if (run->is_listed)
			thinning->listed[n_kept++] = run;
		else
			release(thinning, run, now_ns);
	}
	thinning->n_listed = n_kept;
}

void thinning_release_all(struct thinning *thinning, int64_t now_ns)
{
	for (size_t i = 0; i < thinning->n_listed; i++)
		release(thinning, thinning->listed[i], now_ns);
}
