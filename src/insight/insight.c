#include "insight/insight.h"

#include "base/macros.h"
#include "base/random.h"
#include "wire/liveness.h"

#include <stdlib.h>

#define FORGET_NS (HISTORY_BINS * BIN_NS)
#define ONE_OFF_NS (2 * NS_PER_S)
#define GATHERING_NS (2 * NS_PER_S)
/* Every cog of a fleet is looked at this often, in case it has fallen silent. */
#define SWEEP_NS (2 * NS_PER_S)
#define SILENT_NS (3 * NS_PER_S)

enum {
	SOURCE_PLACES = 32768,
	SWEEP_STEPS_MAX = 4096,
	PUSHES_MAX = 64,
	CANDIDATES = 4,
	BUSIER_FACTOR = 4,
	NOTICES_NAMED_MAX = 24, /* of one type at a time; more are a crowd */
};

struct source {
	struct slot_table_entry entry;
	int64_t goodbye_ns;
};

struct insight {
	int64_t start_ns;
	uint64_t seed;
	struct cogs *cogs;
	struct slot_table sources;
	struct blind_spots blind_spots;
	int64_t swept_ns;
	size_t sweep_place;
	size_t length, hand;
	struct hash_table by_name;
	struct watched *cog[INSIGHT_COGS_MAX];
};

struct name {
	struct text type, source;
	uint64_t type_key, source_key;
};

struct insight *insight_new(struct cogs *cogs, int64_t start_ns, uint64_t seed)
{
	struct insight *insight = calloc(1, sizeof(*insight));

	if (!insight)
		return NULL;
	insight->start_ns = start_ns;
	insight->seed = seed;
	insight->cogs = cogs;
	if (!slot_table_init(&insight->sources, SOURCE_PLACES, sizeof(struct source))) {
		insight_free(insight);
		return NULL;
	}
	return insight;
}

void insight_free(struct insight *insight)
{
	if (!insight)
		return;
	for (size_t i = 0; i < insight->length; i++)
		free(insight->cog[i]);
	hash_table_release(&insight->by_name);
	slot_table_release(&insight->sources);
	free(insight);
}

static struct name name_of(const struct cog *cog)
{
	return (struct name){ cog->type, cog->source, cog->member.type_key, cog->member.source_key };
}

static uint64_t hash_of(const struct insight *insight, uint64_t type_key, uint64_t source_key)
{
	return random_mix(random_mix(type_key ^ insight->seed) ^ source_key);
}

static double mean_rate(double count, int64_t age_ns)
{
	return count / (double)MAX(age_ns, NS_PER_S);
}

/* rate is that of the cog that wants its place. */
static bool may_go(const struct watched *cog, int64_t now_ns, double rate, bool is_pushed)
{
	const bool is_special = cog->is_crowd || cog->is_notice || cog->odd.oddity;

	if (!is_special &&
	    (is_pushed || rate > BUSIER_FACTOR * mean_rate(cog->count, now_ns - cog->first_ns)))
		return true;
	return now_ns - cog->last_ns >=
	       (cog->last_ns == cog->first_ns && !is_special ? ONE_OFF_NS : FORGET_NS);
}

/* Returns an index, or -1. Unless it is urgent it looks at a few cogs only, so a flood of names costs next to
 * nothing. What is urgent pushes out a busy cog if it must. */
static int make_room(struct insight *insight, int64_t now_ns, double rate, bool is_urgent)
{
	if (insight->length < INSIGHT_COGS_MAX) {
		insight->cog[insight->length] = malloc(sizeof(struct watched));
		return insight->cog[insight->length] ? (int)insight->length++ : -1;
	}
	for (int i = 0; i < (is_urgent ? PUSHES_MAX : CANDIDATES); i++) {
		insight->hand = (insight->hand + 1) % INSIGHT_COGS_MAX;

		struct watched *cog = insight->cog[insight->hand];

		if (may_go(cog, now_ns, rate, i >= PUSHES_MAX / 2)) {
			if (now_ns - cog->last_ns < FORGET_NS)
				blind_spots_note(&insight->blind_spots, BLIND_WATCHED,
				                 insight->start_ns + now_ns);
			hash_table_remove(&insight->by_name, &cog->link);
			return (int)insight->hand;
		}
	}
	blind_spots_note(&insight->blind_spots, BLIND_WATCHED, insight->start_ns + now_ns);
	return -1;
}

static struct text keep(char *at, struct text name)
{
	return text_copy(at, text_shorten(name, WIRE_TEXT_MAX));
}

static struct watched *find(const struct insight *insight, uint64_t type_key, uint64_t source_key)
{
	return HASH_FIRST(&insight->by_name, struct watched, hash_of(insight, type_key, source_key));
}

static struct watched *add(struct insight *insight, const struct name *name, int64_t ns, bool is_urgent)
{
	const struct cog *tracked = cogs_find(insight->cogs, name->type, name->source);
	const int64_t age_ns = tracked ? insight->start_ns + ns - tracked->first_event_ns : 0;
	const int index =
		make_room(insight, ns, tracked ? mean_rate((double)tracked->count, age_ns) : 0, is_urgent);

	if (index < 0)
		return NULL;

	const struct source *source = slot_table_find(&insight->sources, name->source_key);
	struct watched *cog = insight->cog[index];

	*cog = (struct watched){
		.first_ns = ns,
		.last_ns = ns,
		.source_since_ns = source ? MIN(source->entry.first_ns, ns) : ns,
		.is_late = age_ns > BIN_NS,
		.is_notice = liveness_is_news(name->type),
		.type_key = name->type_key,
		.source_key = name->source_key,
	};
	hash_table_add(&insight->by_name, &cog->link, hash_of(insight, name->type_key, name->source_key));
	cog->type = keep(cog->names, name->type);
	cog->source = keep(cog->names + WIRE_TEXT_MAX, name->source);
	return cog;
}

static void feed(struct watched *cog, const struct events *events)
{
	cog->last_ns = MAX(cog->last_ns, events->start_ns);
	cog->count += (double)events->count;
	history_add(&cog->history, events);
}

/* No source hashes to this but by a chance in 2^64. */
static uint64_t crowd_key(const struct insight *insight)
{
	return random_mix(~insight->seed);
}

/* A type that is new to sources long known has started, as a cog would have. */
static void begin_crowd(const struct insight *insight, struct watched *crowd, uint64_t source_key)
{
	const struct peers *peers = fleet_peers(cogs_fleet(insight->cogs), crowd->type_key);
	const struct source *source = slot_table_find(&insight->sources, source_key);

	crowd->is_crowd = true;
	if (source && insight->start_ns + crowd->first_ns - peers->entry.first_ns < GATHERING_NS)
		crowd->source_since_ns = MIN(source->entry.first_ns, crowd->first_ns);
}

static void feed_crowd(struct insight *insight, const struct name *member, const struct events *events)
{
	const struct name name = { member->type, text_of(INSIGHT_ALL_SOURCES), member->type_key,
		                   crowd_key(insight) };
	struct watched *crowd = find(insight, name.type_key, name.source_key);

	if (!crowd)
		crowd = add(insight, &name, events->start_ns, true);
	if (!crowd)
		return;
	if (!crowd->is_crowd)
		begin_crowd(insight, crowd, member->source_key);
	feed(crowd, events);
}

static void note_oddity(const struct insight *insight, struct watched *cog, const struct verdict *verdict)
{
	cog->odd = *verdict->odd;
	cog->odd.since_ns -= insight->start_ns;
	cog->odd.last_ns -= insight->start_ns;
	cog->n_peers = verdict->n_sources - 1;
}

/* A source that is silent altogether is for the server's notices to tell of. */
static void check_silence(struct insight *insight, const struct cog *silent, int64_t now_ns)
{
	const struct name name = name_of(silent);
	const struct watched *crowd = find(insight, name.type_key, crowd_key(insight));
	const struct source *source = slot_table_find(&insight->sources, name.source_key);

	if (!crowd || crowd->is_notice || !source ||
	    insight->start_ns + source->goodbye_ns >= silent->last_event_ns)
		return;

	const struct verdict verdict =
		cogs_observe_silence(insight->cogs, silent->index, insight->start_ns + source->entry.last_ns);
	struct watched *cog = verdict.odd ? find(insight, name.type_key, name.source_key) : NULL;

	if (verdict.odd && !cog)
		cog = add(insight, &name, now_ns, true);
	if (cog)
		note_oddity(insight, cog, &verdict);
}

static void sweep(struct insight *insight, int64_t now_ns)
{
	const int64_t step_ns = SWEEP_NS / (int64_t)cogs_length(insight->cogs);
	const int64_t n_steps = MIN((now_ns - insight->swept_ns) / step_ns, SWEEP_STEPS_MAX);

	if (n_steps <= 0)
		return;
	insight->swept_ns = MAX(insight->swept_ns, now_ns - SWEEP_NS) + n_steps * step_ns;
	for (int64_t i = 0; i < n_steps; i++) {
		const struct cog *cog =
			cogs_at(insight->cogs, insight->sweep_place++ % cogs_length(insight->cogs));
		const int64_t idle_ns = insight->start_ns + now_ns - cog->last_event_ns;

		if (cog->last_event_ns > cog->first_event_ns && idle_ns > SILENT_NS && idle_ns < FORGET_NS)
			check_silence(insight, cog, now_ns);
	}
}

void insight_add(struct insight *insight, const struct observation *observation)
{
	if (!observation->cog)
		return;

	const struct name name = name_of(observation->cog);
	const struct verdict verdict = observation->verdict;
	const bool is_of_notice = liveness_is_news(name.type);
	struct events own = *observation->ticks.whole;

	if (!cog_is_tracked(observation->cog))
		blind_spots_note(&insight->blind_spots, BLIND_COGS, own.start_ns);
	own.start_ns = MAX(own.start_ns - insight->start_ns, 0);
	if (!is_of_notice)
		slot_table_claim(&insight->sources, name.source_key, own.start_ns);

	const bool is_in_crowd = is_of_notice ? verdict.n_sources > NOTICES_NAMED_MAX : verdict.is_fused;
	struct watched *cog = find(insight, name.type_key, name.source_key);

	if (!cog && (verdict.odd || !is_in_crowd))
		cog = add(insight, &name, own.start_ns, verdict.odd || is_of_notice);
	if (cog)
		feed(cog, &own);
	if (cog && verdict.odd)
		note_oddity(insight, cog, &verdict);
	if (is_in_crowd) {
		feed_crowd(insight, &name, &own);
		sweep(insight, own.start_ns);
	}
}

void insight_goodbye(struct insight *insight, struct text source, int64_t ns)
{
	const struct source *known =
		slot_table_find(&insight->sources, random_hash(0, source.bytes, source.length));
	struct source *own =
		known ? slot_table_claim(&insight->sources, known->entry.key, known->entry.last_ns) : NULL;

	if (own)
		own->goodbye_ns = ns - insight->start_ns;
}

int64_t insight_goodbye_ns(const struct insight *insight, const struct watched *cog)
{
	const struct source *source = slot_table_find(&insight->sources, cog->source_key);

	return source ? source->goodbye_ns : 0;
}

bool insight_is_in_crowd(const struct insight *insight, const struct watched *cog, int64_t since_ns)
{
	const struct peers *peers = fleet_peers(cogs_fleet(insight->cogs), cog->type_key);

	return !cog->is_crowd && peers && peers->was_fused && peers->fused_ns >= insight->start_ns + since_ns;
}

struct blind_spots *insight_blind_spots(struct insight *insight)
{
	return &insight->blind_spots;
}

int64_t insight_resumed_ns(const struct insight *insight)
{
	return MAX(insight->blind_spots.gap.to_ns - insight->start_ns, 0);
}

int64_t insight_start_ns(const struct insight *insight)
{
	return insight->start_ns;
}

size_t insight_length(const struct insight *insight)
{
	return insight->length;
}

const struct watched *insight_at(const struct insight *insight, size_t index)
{
	return insight->cog[index];
}

struct bin insight_recent(const struct insight *insight, const struct watched *cog, int64_t now_ns,
                          int seconds)
{
	const int64_t end = (now_ns - insight->start_ns) / BIN_NS;
	struct bin total = { 0 };

	for (int64_t index = end - seconds * (NS_PER_S / BIN_NS); index < end; index++) {
		const struct bin bin = history_bin(&cog->history, index);

		total.count += bin.count;
		total.quality_sum += bin.quality_sum;
		total.peak = MAX(total.peak, bin.peak);
	}
	return total;
}
