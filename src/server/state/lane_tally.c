#include "server/state/lane_tally.h"

#include "base/macros.h"
#include "fleet/name.h"

#include <stdlib.h>

enum { PAST_BINS = 20, REVIEW_BINS = 10, WANTED_BINS = 100, PARTIAL_BINS = 50 };
/* A newcomer to a full level must outdo the weakest so many times, or lanes would come and go by chance. */
enum { CHALLENGE_FACTOR = 4 };

static const struct {
	size_t n_lanes, n_challengers; /* the latter for each review */
} limits[N_LANE_LEVELS] = { { LANE_TYPES_MAX, 16 }, { LANE_SOURCES_MAX, 16 }, { LANE_DETAILS_MAX, 4 } };

struct ranked_lane {
	double score;
	struct tallied_lane *lane;
};

struct lane_tally {
	int64_t origin_ns, horizon, reviewed_bin;
	uint64_t seed, n_made;
	struct hash_table table;
	struct tallied_lane *other_types;
	struct level {
		size_t n_lanes, n_challengers;
		double weakest; /* its score at the last review */
		int64_t partial_until_bin;
	} level[N_LANE_LEVELS];
	size_t n_lanes;
	struct tallied_lane *lane[TALLIED_LANES_MAX];
	struct ranked_lane ranked[TALLIED_LANES_MAX];
};

static enum lane_level level_under(const struct tallied_lane *parent)
{
	return parent ? parent->level + 1 : LANE_TYPE;
}

static uint64_t hash_of(const struct lane_tally *tally, const struct tallied_lane *parent, struct text name)
{
	return name_hash(parent ? parent->link.hash : tally->seed, name);
}

static struct tallied_lane *find(const struct lane_tally *tally, const struct tallied_lane *parent,
                                 struct text name)
{
	struct tallied_lane *lane =
		HASH_FIRST(&tally->table, struct tallied_lane, hash_of(tally, parent, name));

	while (lane && (lane->parent != parent || !name_equal(lane->name, name)))
		lane = HASH_NEXT(lane, struct tallied_lane);
	return lane;
}

/* It may take so many of the spares. */
static struct tallied_lane *make(struct lane_tally *tally, struct tallied_lane *parent, struct text name,
                                 size_t n_spares)
{
	const enum lane_level level = level_under(parent);
	struct tallied_lane *lane = tally->level[level].n_lanes < limits[level].n_lanes + n_spares
	                                    ? calloc(1, sizeof(*lane) + name.length)
	                                    : NULL;

	if (!lane)
		return NULL;
	lane->id = ++tally->n_made;
	lane->level = level;
	lane->parent = parent;
	lane->name = text_copy(lane->bytes, name);
	hash_table_add(&tally->table, &lane->link, hash_of(tally, parent, name));
	tally->lane[tally->n_lanes++] = lane;
	tally->level[level].n_lanes++;
	if (parent)
		parent->n_children++;
	return lane;
}

struct lane_tally *lane_tally_new(int64_t origin_ns, int64_t horizon, uint64_t seed)
{
	struct lane_tally *tally = calloc(1, sizeof(*tally));

	if (!tally)
		return NULL;
	tally->origin_ns = origin_ns;
	tally->horizon = tally->reviewed_bin = horizon;
	tally->seed = seed;
	tally->other_types = make(tally, NULL, text_of(LANE_OTHER_TYPES), 0);
	if (!tally->other_types) {
		free(tally);
		return NULL;
	}
	tally->other_types->wanted_until_bin = INT64_MAX;
	return tally;
}

void lane_tally_free(struct lane_tally *tally)
{
	if (!tally)
		return;
	for (size_t i = 0; i < tally->n_lanes; i++)
		free(tally->lane[i]);
	hash_table_release(&tally->table);
	free(tally);
}

/* A source counts by its share of its type, so that one crowd does not take every lane. */
static double score_of(const struct tallied_lane *parent, double rate)
{
	return level_under(parent) == LANE_SOURCE ? rate / MAX(parent->rate, 1) : rate;
}

static OUT_OF_LINE struct tallied_lane *admit(struct lane_tally *tally, struct tallied_lane *parent,
                                              struct text name, const struct observation *observation)
{
	const enum lane_level at = level_under(parent);
	const struct cog *cog = observation->cog;
	struct level *level = &tally->level[at];
	size_t n_spares = 0;

	if (at != LANE_DETAIL && observation->verdict.odd) {
		n_spares = LANE_SPARES;
	} else if (at == LANE_SOURCE && !parent->n_children && level->weakest < 1.0 / CHALLENGE_FACTOR) {
		n_spares = LANE_SPARES / 2;
	} else if (level->n_lanes >= limits[at].n_lanes && level->n_challengers &&
	           score_of(parent, MAX(cog_rate(cog, cog->last_ns), 1)) >
	                   CHALLENGE_FACTOR * level->weakest) {
		level->n_challengers--;
		n_spares = LANE_SPARES / 2;
	}

	struct tallied_lane *lane = make(tally, parent, name, n_spares);

	if (!lane)
		level->partial_until_bin = tally->horizon + PARTIAL_BINS;
	return lane;
}

static void add_to_bin(struct tallied_lane *lane, int64_t bin, double count, float mean, float peak)
{
	const size_t place = (uint64_t)bin % LANE_RING_BINS;

	for (; lane; lane = lane->parent) {
		lane->ring[place].count += count;
		lane->ring[place].quality_sum += count * mean;
		lane->ring[place].peak = MAX(lane->ring[place].peak, peak);
		lane->filled |= UINT64_C(1) << place;
		lane->n_recent += count;
	}
}

/* To the lane and those above it. A run is spread over its span, with its peak in the middle. */
static void add_events(const struct lane_tally *tally, struct tallied_lane *lane, const struct events *events)
{
	const int64_t low = MAX(tally->horizon - PAST_BINS, 0), high = low + LANE_RING_BINS - 1;
	const int64_t start_ns = MAX(events->start_ns - tally->origin_ns, 0);
	const int64_t span_ns = MAX(events->span_ns, 1), end_ns = start_ns + span_ns;
	const int64_t peak_bin = (start_ns + span_ns / 2) / LANE_BIN_NS;
	const double density = (double)events->count / (double)span_ns;

	for (int64_t ns = start_ns, bin = ns / LANE_BIN_NS, next_ns; ns < end_ns; ns = next_ns, bin++) {
		next_ns = MIN((bin + 1) * LANE_BIN_NS, end_ns);
		add_to_bin(lane, CLAMP(bin, low, high), density * (double)(next_ns - ns), events->mean,
		           bin == peak_bin ? MAX(events->peak, events->mean) : events->mean);
	}
}

static bool is_in_one_bin(const struct lane_tally *tally, const struct events *events)
{
	return (events->start_ns - tally->origin_ns) % LANE_BIN_NS + events->span_ns < LANE_BIN_NS;
}

void lane_tally_add(struct lane_tally *tally, const struct observation *observation)
{
	const struct events *whole = observation->ticks.whole;
	const struct text names[N_LANE_LEVELS] = { whole->type, whole->source, whole->detail };
	struct tallied_lane *deepest = NULL;

	if (!observation->cog)
		return;
	for (size_t level = 0; level < (whole->detail.length ? N_LANE_LEVELS : LANE_DETAIL); level++) {
		struct tallied_lane *lane = find(tally, deepest, names[level]);

		if (!lane && !(lane = admit(tally, deepest, names[level], observation)))
			break;
		if (observation->verdict.odd && level != LANE_DETAIL)
			lane->wanted_until_bin = MAX(lane->wanted_until_bin, tally->horizon + WANTED_BINS);
		if (whole->unit)
			lane->unit = whole->unit;
		deepest = lane;
	}
	if (!deepest)
		deepest = tally->other_types;
	if (is_in_one_bin(tally, whole))
		add_events(tally, deepest, whole);
	else
		for (size_t i = 0; i < observation->ticks.n_parts; i++)
			add_events(tally, deepest, &observation->ticks.parts[i]);
}

void lane_tally_name(struct lane_tally *tally, struct text type, struct text source, struct text detail,
                     bool is_wanted)
{
	const struct text names[N_LANE_LEVELS] = { type, source, detail };
	struct tallied_lane *parent = NULL;

	for (size_t level = 0; level < N_LANE_LEVELS && names[level].length; level++) {
		struct tallied_lane *lane = find(tally, parent, names[level]);

		if (!lane && !(lane = make(tally, parent, names[level], is_wanted ? LANE_SPARES : 0)))
			return;
		if (is_wanted)
			lane->wanted_until_bin = MAX(lane->wanted_until_bin, tally->horizon + WANTED_BINS);
		parent = lane;
	}
}

static int weakest_first(const void *a, const void *b)
{
	const struct ranked_lane *first = a, *second = b;

	if (first->score != second->score)
		return first->score < second->score ? -1 : 1;
	return (first->lane->id < second->lane->id) - (first->lane->id > second->lane->id);
}

/* Marks the weakest of a level that is over its limit. */
static void review(struct lane_tally *tally, enum lane_level at)
{
	struct level *level = &tally->level[at];
	size_t n_ranked = 0, next = 0;

	for (size_t i = 0; i < tally->n_lanes; i++) {
		struct tallied_lane *lane = tally->lane[i];

		if (lane->level != at)
			continue;
		lane->rate = lane->rate > 0 ? 0.75 * lane->rate + 0.25 * lane->n_recent : lane->n_recent;
		lane->n_recent = 0;
		lane->is_evicted = lane->parent && lane->parent->is_evicted;
		level->n_lanes -= lane->is_evicted;
		if (!lane->is_evicted && lane->wanted_until_bin <= tally->horizon)
			tally->ranked[n_ranked++] =
				(struct ranked_lane){ score_of(lane->parent, lane->rate), lane };
	}
	if (level->n_lanes >= limits[at].n_lanes)
		qsort(tally->ranked, n_ranked, sizeof(*tally->ranked), weakest_first);
	for (; next < n_ranked && level->n_lanes > limits[at].n_lanes; next++, level->n_lanes--)
		tally->ranked[next].lane->is_evicted = true;
	level->weakest =
		next < n_ranked && level->n_lanes >= limits[at].n_lanes ? tally->ranked[next].score : 0;
	level->n_challengers = limits[at].n_challengers;
}

/* What an evicted type still holds goes to the other types, so that no event is lost. */
static void evict(struct lane_tally *tally, struct tallied_lane *lane)
{
	for (int place = 0; place < LANE_RING_BINS && !lane->parent; place++) {
		const struct lane_bin *bin = &lane->ring[place];

		if (bin->count > 0)
			add_to_bin(tally->other_types, place, bin->count,
			           (float)(bin->quality_sum / bin->count), bin->peak);
	}
	if (lane->filled)
		tally->level[lane->level].partial_until_bin = tally->horizon + PARTIAL_BINS;
	if (lane->parent)
		lane->parent->n_children--;
	hash_table_remove(&tally->table, &lane->link);
	free(lane);
}

static void remove_evicted(struct lane_tally *tally, struct lane_harvest *harvest)
{
	size_t n_kept = 0;

	/* Backwards, so that each goes before its parent. */
	for (size_t i = tally->n_lanes; i--;) {
		if (tally->lane[i]->is_evicted) {
			harvest->gone[harvest->n_gone++] = tally->lane[i]->id;
			evict(tally, tally->lane[i]);
			tally->lane[i] = NULL;
		}
	}
	for (size_t i = 0; i < tally->n_lanes; i++)
		if (tally->lane[i])
			tally->lane[n_kept++] = tally->lane[i];
	tally->n_lanes = n_kept;
}

static void take_rows(struct tallied_lane *lane, int64_t low, int64_t horizon, struct lane_harvest *harvest)
{
	for (uint64_t left = lane->filled; left; left &= left - 1) {
		const int place = __builtin_ctzll(left);
		const int64_t bin = low + (int64_t)((uint64_t)(place - low) % LANE_RING_BINS);

		if (bin >= horizon)
			continue;
		harvest->row[harvest->n_rows++] = (struct lane_row){ lane->id, bin, lane->ring[place] };
		lane->ring[place] = (struct lane_bin){ 0 };
		lane->filled &= ~(UINT64_C(1) << place);
	}
}

void lane_tally_harvest(struct lane_tally *tally, int64_t horizon, struct lane_harvest *harvest)
{
	harvest->n_rows = harvest->n_gone = 0;
	if (horizon >= tally->reviewed_bin + REVIEW_BINS) {
		tally->reviewed_bin = horizon;
		for (enum lane_level level = 0; level < N_LANE_LEVELS; level++)
			review(tally, level);
		remove_evicted(tally, harvest);
	}
	harvest->n_lanes = tally->n_lanes;
	for (size_t i = 0; i < tally->n_lanes; i++) {
		struct tallied_lane *lane = harvest->lane[i] = tally->lane[i];

		lane->taken_unit = lane->unit;
		take_rows(lane, MAX(tally->horizon - PAST_BINS, 0), horizon, harvest);
	}
	for (enum lane_level level = 0; level < N_LANE_LEVELS; level++)
		harvest->is_partial[level] = tally->level[level].partial_until_bin > tally->horizon;
	tally->horizon = horizon;
}
