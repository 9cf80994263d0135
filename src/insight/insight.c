#include "insight/insight.h"

#include "base/macros.h"
#include "base/random.h"
#include "wire/liveness.h"

#include <stdlib.h>

#define FORGET_NS (HISTORY_BINS * BIN_NS)
#define ONE_OFF_NS (2 * NS_PER_S)
#define GATHERING_NS (2 * NS_PER_S)
/* Every cog of a fleet is looked at this often, in case it has fallen silent. */
#define PATROL_NS (2 * NS_PER_S)
#define SILENT_NS (3 * NS_PER_S)

enum {
	SOURCE_PLACES = 32768,
	MEMBER_PLACES = 262144,
	PATROL_STEPS_MAX = 4096,
	PUSHES_MAX = 64,
	NOTICES_NAMED_MAX = 24, /* of one type at a time; more are a crowd */
};

struct source {
	struct slot_table_entry entry;
	int64_t goodbye_ns;
	uint8_t length;
	char name[WIRE_TEXT_MAX];
};

/* The little that is kept of every cog, watched or not. */
struct member {
	struct slot_table_entry entry;
	struct fleet_member fleet;
	const struct member *next; /* the one that came after it last time, as it likely will again */
};

struct insight {
	int64_t start_ns;
	uint64_t seed;
	struct fleet fleet;
	struct slot_table sources, members;
	struct member *latest;
	int64_t patrolled_ns;
	size_t patrol_place;
	size_t length, hand;
	struct watched *cog[INSIGHT_COGS_MAX], *bucket[INSIGHT_COGS_MAX];
};

struct name {
	struct text type, source;
	uint64_t type_key, source_key;
};

struct insight *insight_new(int64_t start_ns, uint64_t seed)
{
	struct insight *insight = calloc(1, sizeof(*insight));

	if (!insight)
		return NULL;
	insight->start_ns = start_ns;
	insight->seed = seed;
	if (!fleet_init(&insight->fleet) ||
	    !slot_table_init(&insight->sources, SOURCE_PLACES, sizeof(struct source)) ||
	    !slot_table_init(&insight->members, MEMBER_PLACES, sizeof(struct member))) {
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
	slot_table_release(&insight->members);
	slot_table_release(&insight->sources);
	fleet_release(&insight->fleet);
	free(insight);
}

static uint64_t key_of(const struct insight *insight, struct text text)
{
	return random_hash(insight->seed, text.bytes, text.length);
}

static uint64_t hash_of(uint64_t type_key, uint64_t source_key)
{
	return random_mix(type_key) ^ source_key;
}

static bool may_go(const struct watched *cog, int64_t now_ns, bool is_pushed)
{
	const bool is_special = cog->is_crowd || cog->is_notice || cog->odd.oddity;

	if (is_pushed && !is_special)
		return true;
	return now_ns - cog->last_ns >=
	       (cog->last_ns == cog->first_ns && !is_special ? ONE_OFF_NS : FORGET_NS);
}

/* Returns an index, or -1. Unless it is urgent it looks at one cog only, so a flood of names costs next to
 * nothing. What is urgent pushes out a busy cog if it must. */
static int make_room(struct insight *insight, int64_t now_ns, bool is_urgent)
{
	if (insight->length < INSIGHT_COGS_MAX) {
		insight->cog[insight->length] = malloc(sizeof(struct watched));
		return insight->cog[insight->length] ? (int)insight->length++ : -1;
	}
	for (int i = 0; i < (is_urgent ? PUSHES_MAX : 1); i++) {
		insight->hand = (insight->hand + 1) % INSIGHT_COGS_MAX;

		struct watched *cog = insight->cog[insight->hand];
		struct watched **link = &insight->bucket[cog->hash % INSIGHT_COGS_MAX];

		if (!may_go(cog, now_ns, i >= PUSHES_MAX / 2))
			continue;
		while (*link != cog)
			link = &(*link)->next_in_bucket;
		*link = cog->next_in_bucket;
		return (int)insight->hand;
	}
	return -1;
}

static struct text keep(char *at, struct text name)
{
	return text_copy(at, text_shorten(name, WIRE_TEXT_MAX));
}

static struct watched *find(const struct insight *insight, uint64_t type_key, uint64_t source_key)
{
	const uint64_t hash = hash_of(type_key, source_key);
	struct watched *cog = insight->bucket[hash % INSIGHT_COGS_MAX];

	while (cog && cog->hash != hash)
		cog = cog->next_in_bucket;
	return cog;
}

static struct watched *add(struct insight *insight, const struct name *name, int64_t ns, bool is_urgent)
{
	const int index = make_room(insight, ns, is_urgent);

	if (index < 0)
		return NULL;

	const uint64_t hash = hash_of(name->type_key, name->source_key);
	const struct source *source = slot_table_find(&insight->sources, name->source_key);
	const struct member *member = slot_table_find(&insight->members, hash);
	struct watched *cog = insight->cog[index];
	struct watched **bucket = &insight->bucket[hash % INSIGHT_COGS_MAX];

	*cog = (struct watched){
		.first_ns = ns,
		.last_ns = ns,
		.source_since_ns = source ? MIN(source->entry.first_ns, ns) : ns,
		.is_late = member && ns - member->entry.first_ns > BIN_NS,
		.is_notice = liveness_is_news(name->type),
		.hash = hash,
		.type_key = name->type_key,
		.source_key = name->source_key,
		.next_in_bucket = *bucket,
	};
	*bucket = cog;
	cog->type = keep(cog->names, name->type);
	cog->source = keep(cog->names + WIRE_TEXT_MAX, name->source);
	return cog;
}

static void feed(struct watched *cog, const struct events *events)
{
	cog->last_ns = MAX(cog->last_ns, events->start_ns);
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
	const struct peers *peers = fleet_peers(&insight->fleet, crowd->type_key);
	const struct source *source = slot_table_find(&insight->sources, source_key);

	crowd->is_crowd = true;
	if (source && crowd->first_ns - peers->entry.first_ns < GATHERING_NS)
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

static void note_oddity(struct watched *cog, const struct verdict *verdict)
{
	cog->odd = *verdict->odd;
	cog->n_peers = verdict->n_sources - 1;
}

/* A source that is silent altogether is for the server's notices to tell of. */
static void check_silence(struct insight *insight, struct member *member, int64_t now_ns)
{
	const struct watched *crowd = find(insight, member->fleet.type_key, crowd_key(insight));
	const struct source *source = slot_table_find(&insight->sources, member->fleet.source_key);

	if (!crowd || crowd->is_notice || !source || source->goodbye_ns >= member->entry.last_ns)
		return;

	const struct verdict verdict = fleet_observe_silence(&insight->fleet, &member->fleet,
	                                                     member->entry.last_ns, source->entry.last_ns);
	const struct name name = { crowd->type,
		                   { source->name, source->length },
		                   member->fleet.type_key,
		                   member->fleet.source_key };
	struct watched *cog = verdict.odd ? find(insight, name.type_key, name.source_key) : NULL;

	if (verdict.odd && !cog)
		cog = add(insight, &name, now_ns, true);
	if (cog)
		note_oddity(cog, &verdict);
}

static void patrol(struct insight *insight, int64_t now_ns)
{
	const int64_t n_steps = (now_ns - insight->patrolled_ns) / (PATROL_NS / MEMBER_PLACES);

	if (n_steps <= 0)
		return;
	insight->patrolled_ns = MAX(insight->patrolled_ns, now_ns - PATROL_NS) +
	                        MIN(n_steps, PATROL_STEPS_MAX) * (PATROL_NS / MEMBER_PLACES);
	for (int64_t i = 0; i < MIN(n_steps, PATROL_STEPS_MAX); i++) {
		struct member *member = slot_table_at(&insight->members, insight->patrol_place++);
		const int64_t idle_ns = now_ns - member->entry.last_ns;

		if (member->entry.last_ns > member->entry.first_ns && idle_ns > SILENT_NS &&
		    idle_ns < FORGET_NS)
			check_silence(insight, member, now_ns);
	}
}

static void hear_source(struct insight *insight, const struct name *name, int64_t ns)
{
	struct source *source = slot_table_claim(&insight->sources, name->source_key, ns);

	if (source && !source->length)
		source->length = (uint8_t)keep(source->name, name->source).length;
}

static struct verdict compare(struct insight *insight, const struct name *name, const struct events *events)
{
	struct member *member = slot_table_claim(&insight->members, hash_of(name->type_key, name->source_key),
	                                         events->start_ns);

	if (!member)
		return (struct verdict){ 0 };
	if (insight->latest && insight->latest != member)
		insight->latest->next = member;
	insight->latest = member;
	if (member->next) {
		__builtin_prefetch(member->next);
		__builtin_prefetch(&member->next->next);
	}
	member->fleet.type_key = name->type_key;
	member->fleet.source_key = name->source_key;
	return fleet_observe(&insight->fleet, &member->fleet, events);
}

void insight_add(struct insight *insight, const struct events *events)
{
	if (!events->count)
		return;

	const struct name name = { events->type, events->source, key_of(insight, events->type),
		                   key_of(insight, events->source) };
	const bool is_of_notice = liveness_is_news(events->type);
	struct events own = *events;

	own.start_ns = MAX(events->start_ns - insight->start_ns, 0);
	if (!is_of_notice)
		hear_source(insight, &name, own.start_ns);

	const struct verdict verdict = compare(insight, &name, &own);
	const bool is_in_crowd = is_of_notice ? verdict.n_sources > NOTICES_NAMED_MAX : verdict.is_fused;
	struct watched *cog = find(insight, name.type_key, name.source_key);

	if (!cog && (verdict.odd || !is_in_crowd))
		cog = add(insight, &name, own.start_ns, verdict.odd || is_of_notice);
	if (cog)
		feed(cog, &own);
	if (cog && verdict.odd)
		note_oddity(cog, &verdict);
	if (is_in_crowd) {
		feed_crowd(insight, &name, &own);
		patrol(insight, own.start_ns);
	}
}

void insight_goodbye(struct insight *insight, struct text source, int64_t ns)
{
	const struct source *known = slot_table_find(&insight->sources, key_of(insight, source));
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
	const struct peers *peers = fleet_peers(&insight->fleet, cog->type_key);

	return !cog->is_crowd && peers && peers->was_fused && peers->fused_ns >= since_ns;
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
