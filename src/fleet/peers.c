/* Each cog's events are cut into samples, from which its peers' norms are made. A cog is odd once several of
 * its samples in a row lie far from the median and well outside the bulk, and chance cannot explain them. The
 * bulk widens within one sample when the whole fleet moves, or when it is mixed. */
#include "fleet/peers.h"

#include "base/clock.h"
#include "base/macros.h"

#include <math.h>

/* A sample is a relay's summary, or as many as hold a few events. */
#define SAMPLE_S_MIN ((float)SAMPLE_NS_MIN / NS_PER_S)
#define SAMPLE_NS_MIN (450 * NS_PER_MS)
#define SAMPLE_S_MAX 4.0F
#define SAMPLE_EVENTS 8.0F
#define TAIL 0.1F
#define TAIL_DEVIATIONS 1.28F
#define RATE_OCTAVES 32.0F
#define RATE_OCTAVES_UNDER_ONE 8.0F

/* How far out a sample must be: from the median, and from the edge of the bulk. */
#define RATE_FACTOR 2.5F
#define RATE_MARGIN 1.5F
#define QUALITY_STEP 0.1F
#define QUALITY_MARGIN 0.05F
/* One that is odd already need only be this share as far out. */
#define STAYING_SHARE 0.5F

/* The log-likelihood ratio that it takes. Chance reaches it less than once a day among 100,000 cogs. */
#define PROOF 24.0F
#define DEPARTURE (PROOF / 4)
/* Qualities are seldom normal, so no one event proves much. */
#define QUALITY_EVIDENCE_PER_EVENT 1.25F
#define DOUBLINGS_PER_QUALITY 23.0F
#define DOUBLINGS_OF_SILENCE 5.0F
/* How much odder a cog must be to take another's place. */
#define DISPLACING_DOUBLINGS 0.5F
#define VACANT_NS (10 * NS_PER_S)
#define BREAK_NS (3 * NS_PER_S / 2)
#define SILENCE_S_MIN 3.0F
#define FIGURE_SHARE 0.3F

enum { TYPES_PLACES = 2048, STREAK_MIN = 3, MISSES_MAX = 4, SETTLINGS_PER_ROUND = 8, CS_PER_S = 100 };
enum { PEERS_PER_DEPARTURE = 25, SAMPLES_EACH_PER_FADE = 2 };

struct sample {
	int64_t end_ns;
	float seconds, count, rate, quality;
};

bool fleet_init(struct fleet *fleet)
{
	*fleet = (struct fleet){ 0 };
	return slot_table_init(&fleet->peers, TYPES_PLACES, sizeof(struct peers));
}

void fleet_release(struct fleet *fleet)
{
	slot_table_release(&fleet->peers);
}

const struct peers *fleet_peers(const struct fleet *fleet, uint64_t type_key)
{
	return slot_table_find(&fleet->peers, type_key);
}

static float seconds_of(int64_t ns)
{
	return (float)ns * 1e-9F;
}

static bool has_norms(const struct peers *peers)
{
	return distinct_count_size(&peers->heard) >= PEERS_MIN && peers->n_samples >= PEERS_MIN &&
	       peers->rate.median > 0;
}

static void weigh_in(struct peers *peers, float rate, float quality, float weight)
{
	quantiles_add(&peers->rate, (log2f(rate) + RATE_OCTAVES_UNDER_ONE) / RATE_OCTAVES, rate, weight);
	quantiles_add(&peers->quality, quality, quality, weight);
}

static void count_samples(struct peers *peers, uint32_t n_samples)
{
	const uint32_t size = distinct_count_size(&peers->heard);

	peers->n_samples = MIN(peers->n_samples + n_samples, PEERS_MIN);
	peers->n_unsettled += n_samples;
	peers->n_unfaded += n_samples;
	if (peers->n_unsettled >= size / SETTLINGS_PER_ROUND) {
		const float tail = MAX(TAIL, 2.0F / (float)size);

		quantiles_settle(&peers->rate, tail);
		quantiles_settle(&peers->quality, tail);
		peers->n_unsettled = 0;
	}
	if (peers->n_unfaded >= SAMPLES_EACH_PER_FADE * size) {
		quantiles_fade(&peers->rate);
		quantiles_fade(&peers->quality);
		for (size_t i = 0; i < COUNT_OF(peers->n_departures); i++)
			peers->n_departures[i] /= 2;
		peers->n_unfaded = 0;
	}
}

/* Samples weigh by their time, or a fast cog would count as several. */
static void learn(struct peers *peers, const struct sample *sample)
{
	weigh_in(peers, sample->rate, sample->quality, MIN(sample->seconds, SAMPLE_S_MAX));
	count_samples(peers, 1);
}

/* A wider bulk has a longer tail. */
static float rate_margin(float bulk, float share)
{
	return 1 + (MAX(RATE_MARGIN, sqrtf(bulk)) - 1) * share;
}

/* These give 1 above the peers, -1 below and 0 among them. */
static int rate_side(const struct quantiles *norm, float rate, float share)
{
	const float factor = 1 + (RATE_FACTOR - 1) * share;

	if (rate > norm->median * factor)
		return rate > norm->high * rate_margin(norm->high / norm->median, share);
	if (rate < norm->median / factor)
		return -(rate < norm->low / rate_margin(norm->median / norm->low, share));
	return 0;
}

static float quality_reach(float bulk, float share)
{
	return MAX(QUALITY_STEP * share, bulk + MAX(QUALITY_MARGIN, bulk) * share);
}

static int quality_side(const struct quantiles *norm, float quality, float share)
{
	return (quality > norm->median + quality_reach(norm->high - norm->median, share)) -
	       (quality < norm->median - quality_reach(norm->median - norm->low, share));
}

/* The edge of the peers' true rates: that of their samples, less what the luck of counting adds. */
static float rate_edge(const struct quantiles *norm, int side)
{
	const float count = MAX(norm->median * SAMPLE_S_MIN, MIN(norm->median * SAMPLE_S_MAX, SAMPLE_EVENTS));
	const float reach = logf((side > 0 ? norm->high : norm->low) / norm->median);
	const float variance = reach * reach - TAIL_DEVIATIONS * TAIL_DEVIATIONS / count;

	return norm->median * expf((float)side * sqrtf(MAX(variance, 0)));
}

static float rate_evidence(const struct quantiles *norm, const struct sample *sample, int side)
{
	const float expected = rate_edge(norm, side) * sample->seconds;

	return sample->count * (logf(sample->count / expected) - 1) + expected;
}

/* Returns whether the streak now proves that the cog is odd. */
static bool extend(struct peers *peers, struct streak *streak, enum oddity oddity, float evidence,
                   float seconds)
{
	if (oddity != streak->oddity)
		*streak = (struct streak){ .oddity = (uint8_t)oddity };
	peers->n_departures[oddity] +=
		streak->evidence < DEPARTURE && streak->evidence + evidence >= DEPARTURE;
	streak->evidence = MIN(streak->evidence + evidence, PROOF);
	streak->length = (uint8_t)MIN(streak->length + 1, STREAK_MIN);
	streak->age_cs = (uint16_t)MIN((float)streak->age_cs + seconds * CS_PER_S, UINT16_MAX);
	return streak->length >= STREAK_MIN && streak->evidence >= PROOF &&
	       peers->n_departures[oddity] <=
	               PEERS_ODD_MAX + distinct_count_size(&peers->heard) / PEERS_PER_DEPARTURE;
}

static bool is_of_rate(enum oddity oddity)
{
	return oddity != ODD_HEAVIER && oddity != ODD_LIGHTER;
}

static void take_figures(struct odd *odd, const struct peers *peers, const struct sample *sample, float share)
{
	const bool by_rate = is_of_rate(odd->oddity);

	odd->last_ns = sample->end_ns;
	odd->usual = by_rate ? peers->rate.median : peers->quality.median;
	odd->own += ((by_rate ? sample->rate : sample->quality) - odd->own) * share;
	odd->doublings = by_rate ? fabsf(log2f(odd->own / odd->usual))
	                         : fabsf(odd->own - odd->usual) * DOUBLINGS_PER_QUALITY;
}

static struct odd *place_of(struct peers *peers, const struct fleet_member *member)
{
	struct odd *odd = member->standing.place ? &peers->odd[member->standing.place - 1] : NULL;

	return odd && odd->oddity && odd->id == member->source_key ? odd : NULL;
}

static float claim_of(const struct odd *odd, int64_t ns)
{
	return odd->oddity && ns - odd->last_ns < VACANT_NS ? odd->doublings + DISPLACING_DOUBLINGS : 0;
}

static void compete(struct peers *peers, struct fleet_member *member, const struct odd *candidate)
{
	const int64_t ns = candidate->last_ns;
	struct odd *place = place_of(peers, member);

	if (place && place->oddity == candidate->oddity)
		return;
	if (!place) {
		place = peers->odd;
		for (struct odd *odd = peers->odd; odd < peers->odd + PEERS_ODD_MAX; odd++)
			if (claim_of(odd, ns) < claim_of(place, ns))
				place = odd;
	}
	if (candidate->doublings <= claim_of(place, ns))
		return;
	*place = *candidate;
	member->standing.place = (uint8_t)(place - peers->odd + 1);
	member->standing.n_misses = 0;
}

static void nominate(struct peers *peers, struct fleet_member *member, const struct sample *sample,
                     const struct streak *streak)
{
	struct odd candidate = {
		.id = member->source_key,
		.oddity = streak->oddity,
		.since_ns = sample->end_ns - streak->age_cs * (NS_PER_S / CS_PER_S),
	};

	take_figures(&candidate, peers, sample, 1);
	/* A whole share says more than the few of its sources that were passed on. */
	candidate.doublings += member->is_totals ? 2 * DISPLACING_DOUBLINGS : 0;
	compete(peers, member, &candidate);
}

static void review(struct odd *odd, const struct peers *peers, struct standing *standing,
                   const struct sample *sample)
{
	const int side = is_of_rate(odd->oddity)
	                         ? rate_side(&peers->rate, sample->rate, STAYING_SHARE)
	                         : quality_side(&peers->quality, sample->quality, STAYING_SHARE);

	if (side == (odd->oddity == ODD_FASTER || odd->oddity == ODD_HEAVIER ? 1 : -1)) {
		take_figures(odd, peers, sample, FIGURE_SHARE);
		standing->n_misses = 0;
	} else if (++standing->n_misses >= MISSES_MAX) {
		odd->oddity = ODD_NOT;
	}
}

static void judge(struct peers *peers, struct fleet_member *member, const struct sample *sample)
{
	struct standing *standing = &member->standing;
	struct odd *odd = place_of(peers, member);

	if (odd)
		review(odd, peers, standing, sample);

	const int by_rate = rate_side(&peers->rate, sample->rate, 1);
	const int by_quality = quality_side(&peers->quality, sample->quality, 1);

	if (!by_rate)
		standing->rate = (struct streak){ 0 };
	else if (extend(peers, &standing->rate, by_rate > 0 ? ODD_FASTER : ODD_SLOWER,
	                rate_evidence(&peers->rate, sample, by_rate), sample->seconds))
		nominate(peers, member, sample, &standing->rate);
	if (!by_quality)
		standing->quality = (struct streak){ 0 };
	else if (extend(peers, &standing->quality, by_quality > 0 ? ODD_HEAVIER : ODD_LIGHTER,
	                sample->count * QUALITY_EVIDENCE_PER_EVENT, sample->seconds))
		nominate(peers, member, sample, &standing->quality);
}

/* Ends the sample that has been gathered, if it is full. */
static OUT_OF_LINE void take_sample(struct peers *peers, struct fleet_member *member, int64_t end_ns)
{
	struct standing *standing = &member->standing;
	const float count = standing->count;
	const float seconds = seconds_of(end_ns - standing->since_ns);

	if (seconds < SAMPLE_S_MAX && MAX(count, peers->rate.median * seconds) < SAMPLE_EVENTS)
		return;

	const struct sample sample = { end_ns, seconds, count, count / seconds,
		                       standing->quality_sum / count };

	standing->since_ns = end_ns;
	standing->count = standing->quality_sum = 0;
	if (distinct_count_size(&peers->heard) < PEERS_MIN)
		return;
	learn(peers, &sample);
	if (has_norms(peers))
		judge(peers, member, &sample);
}

static void gather(struct peers *peers, struct fleet_member *member, const struct events *events)
{
	struct standing *standing = &member->standing;
	const int64_t end_ns = events->start_ns + events->span_ns;

	standing->count += (float)events->count;
	standing->quality_sum += (float)events->count * events->mean;
	if (end_ns - standing->since_ns >= SAMPLE_NS_MIN)
		take_sample(peers, member, end_ns);
}

static bool is_fused(const struct fleet *fleet, const struct peers *peers)
{
	return distinct_count_size(&peers->heard) >= PEERS_MIN &&
	       distinct_count_size(&fleet->heard) > FLEET_SEPARATE_MAX;
}

static inline struct verdict verdict_on(const struct fleet *fleet, struct peers *peers,
                                        const struct fleet_member *member)
{
	const uint32_t size = distinct_count_size(&peers->heard);

	return (struct verdict){
		.is_fused = member->is_totals || is_fused(fleet, peers),
		.odd = size >= PEERS_MIN ? place_of(peers, member) : NULL,
		.n_sources = size + !distinct_count_includes(&peers->heard, member->standing.peers_mark),
	};
}

/* With no room, a type with the fewest sources makes way, unless it has a norm to lose. */
static OUT_OF_LINE struct peers *claim(struct fleet *fleet, uint64_t type_key, int64_t ns)
{
	struct peers *peers = slot_table_claim(&fleet->peers, type_key, ns);
	uint32_t fewest = PEERS_MIN - 1;

	if (peers)
		return peers;
	for (size_t step = 0; step < SLOT_TABLE_STEPS; step++) {
		struct peers *other = slot_table_at(&fleet->peers, type_key + step);
		const uint32_t size = distinct_count_size(&other->heard);

		if (size < fewest ||
		    (size == fewest && (!peers || other->entry.last_ns < peers->entry.last_ns))) {
			fewest = size;
			peers = other;
		}
	}
	if (peers)
		slot_table_replace(&fleet->peers, &peers->entry, type_key, ns);
	return peers;
}

struct verdict fleet_observe(struct fleet *fleet, struct fleet_member *member, const struct events *events)
{
	struct standing *standing = &member->standing;
	const int64_t ns = events->start_ns;
	struct peers *known = slot_table_find(&fleet->peers, member->type_key);
	const bool was_broken = !known || ns - known->entry.last_ns > BREAK_NS;
	struct peers *peers = known ? known : claim(fleet, member->type_key, ns);

	if (!member->is_totals) {
		if (!standing->fleet_mark)
			standing->since_ns = ns;
		distinct_count_add(&fleet->heard, &standing->fleet_mark, ns);
	}
	if (!peers)
		return (struct verdict){ 0 };
	peers->entry.last_ns = MAX(peers->entry.last_ns, ns);
	if (was_broken)
		peers->unbroken_since_ns = ns;

	struct odd *odd = place_of(peers, member);

	if (odd && odd->oddity == ODD_SILENT)
		odd->oddity = ODD_NOT;
	if (!member->is_totals) {
		distinct_count_add(&peers->heard, &standing->peers_mark, ns);
		gather(peers, member, events);
	}

	const struct verdict verdict = verdict_on(fleet, peers, member);

	if (verdict.is_fused) {
		peers->was_fused = true;
		peers->fused_ns = ns;
	}
	return verdict;
}

struct verdict fleet_verdict_on_type(const struct fleet *fleet, uint64_t type_key)
{
	const struct peers *peers = fleet_peers(fleet, type_key);

	if (!peers)
		return (struct verdict){ 0 };
	return (struct verdict){ .is_fused = is_fused(fleet, peers),
		                 .n_sources = distinct_count_size(&peers->heard) + 1 };
}

struct verdict fleet_observe_silence(struct fleet *fleet, struct fleet_member *member, int64_t last_heard_ns,
                                     int64_t ns)
{
	const struct peers *known = fleet_peers(fleet, member->type_key);

	if (!known || !has_norms(known))
		return (struct verdict){ 0 };

	const int64_t end_ns = MIN(ns, known->entry.last_ns);
	const float seconds = seconds_of(end_ns - MAX(last_heard_ns, known->unbroken_since_ns));

	if (seconds < SILENCE_S_MIN || known->rate.low * seconds < PROOF)
		return (struct verdict){ 0 };

	struct peers *peers = slot_table_claim(&fleet->peers, member->type_key, end_ns);

	compete(peers, member,
	        &(struct odd){ member->source_key, ODD_SILENT, last_heard_ns, end_ns, peers->rate.median, 0,
	                       DOUBLINGS_OF_SILENCE });
	return verdict_on(fleet, peers, member);
}

/* The luck of counting makes far more departures by rate than by quality. */
bool standing_is_suspect(const struct standing *standing)
{
	return standing->rate.evidence >= 2 * DEPARTURE || standing->quality.evidence >= DEPARTURE;
}

bool fleet_describe_share(const struct fleet *fleet, uint64_t type_key, struct share *share)
{
	const struct peers *peers = fleet_peers(fleet, type_key);

	if (!peers || !has_norms(peers))
		return false;
	share->n_sources = (uint16_t)MIN(distinct_count_size(&peers->heard), UINT16_MAX);
	return quantiles_points(&peers->rate, share->rate, SHARE_POINTS) &&
	       quantiles_points(&peers->quality, share->quality, SHARE_POINTS);
}

void fleet_merge_share(struct fleet *fleet, struct fleet_member *totals, const struct share *share,
                       int64_t start_ns, uint32_t span_ns)
{
	struct peers *peers = slot_table_find(&fleet->peers, totals->type_key);
	struct standing *standing = &totals->standing;
	const int64_t end_ns = start_ns + span_ns;
	const float seconds = seconds_of(end_ns - MAX(standing->since_ns, end_ns - BREAK_NS));

	/* As for any cog, a sample has a least length, however often the relay sends. */
	if (!peers || seconds < SAMPLE_S_MIN)
		return;
	standing->since_ns = end_ns;
	distinct_count_add_many(&fleet->heard, &standing->fleet_mark, &standing->n_in_fleet, share->n_sources,
	                        start_ns);
	distinct_count_add_many(&peers->heard, &standing->peers_mark, &standing->n_among_peers,
	                        share->n_sources, start_ns);
	if (distinct_count_size(&peers->heard) < PEERS_MIN)
		return;
	for (int i = 0; i < SHARE_POINTS; i++)
		weigh_in(peers, share->rate[i], share->quality[i],
		         seconds * (float)share->n_sources / SHARE_POINTS);
	count_samples(peers, share->n_sources);

	const float rate = share->rate[SHARE_POINTS / 2];

	if (has_norms(peers))
		judge(peers, totals,
		      &(struct sample){ end_ns, seconds, rate * seconds, rate,
		                        share->quality[SHARE_POINTS / 2] });
}
