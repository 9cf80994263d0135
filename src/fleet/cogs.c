#include "fleet/cogs.h"

#include "base/clock.h"
#include "base/macros.h"
#include "fleet/name.h"

#include <stdlib.h>

#define RECYCLE_IDLE_NS (10 * NS_PER_S)
#define RECYCLE_QUIET_NS NS_PER_S
#define RATE_WINDOW_NS NS_PER_S

/* Of the places for cogs that have been seen once. */
enum { NEWCOMERS_MIN = 4096, NEWCOMERS_MAX = COGS_MAX / 4 };

/* So many are no longer all in the processor's cache. */
enum { UNCACHED_MIN = 4096 };

TAILQ_HEAD(cog_queue, cog);

struct cogs {
	uint64_t seed, n_serials;
	struct fleet fleet;
	struct hash_table by_name;
	struct cog_queue by_age[2]; /* indexed by is_repeated; oldest first */
	size_t n_newcomers;
	size_t next_index; /* after that of the latest cog */
	struct cog untracked;
	struct cog *cog[COGS_MAX];
};

struct cogs *cogs_new(uint64_t seed)
{
	struct cogs *cogs = calloc(1, sizeof(*cogs));

	if (!cogs || !fleet_init(&cogs->fleet)) {
		free(cogs);
		return NULL;
	}
	cogs->seed = seed;
	TAILQ_INIT(&cogs->by_age[false]);
	TAILQ_INIT(&cogs->by_age[true]);
	return cogs;
}

void cogs_free(struct cogs *cogs)
{
	if (!cogs)
		return;
	for (size_t i = 0; i < cogs_length(cogs); i++)
		free(cogs->cog[i]);
	hash_table_release(&cogs->by_name);
	fleet_release(&cogs->fleet);
	free(cogs);
}

static struct cog *if_idle(struct cog *cog, int64_t now_ns, int64_t idle_ns)
{
	return cog && now_ns - cog->last_ns > idle_ns ? cog : NULL;
}

/* Newcomers get time to be seen again. Their share is bounded, so a flood of names cannot empty the table. */
static struct cog *choose_to_recycle(const struct cogs *cogs, int64_t now_ns)
{
	struct cog *newcomer = TAILQ_FIRST(&cogs->by_age[false]);
	struct cog *repeated = TAILQ_FIRST(&cogs->by_age[true]);
	const bool are_few = cogs->n_newcomers < NEWCOMERS_MIN;

	if (cogs->n_newcomers > NEWCOMERS_MAX || if_idle(newcomer, now_ns, RECYCLE_IDLE_NS))
		return newcomer;
	if (if_idle(repeated, now_ns, are_few ? RECYCLE_QUIET_NS : RECYCLE_IDLE_NS))
		return repeated;
	return are_few ? NULL : if_idle(newcomer, now_ns, RECYCLE_QUIET_NS);
}

static OUT_OF_LINE struct cog *add(struct cogs *cogs, const struct events *events, uint64_t hash,
                                   int64_t now_ns)
{
	const struct text type = events->type, source = events->source;
	const bool is_full = cogs_length(cogs) == COGS_MAX;
	struct cog *recycled = is_full ? choose_to_recycle(cogs, now_ns) : NULL;
	struct cog *cog = is_full && !recycled ? NULL : malloc(sizeof(*cog) + type.length + source.length);

	/* Unseeded keys, since where a cog sits and how it ranks must be the same in every render. */
	cogs->untracked = (struct cog){
		.type = type,
		.source = source,
		.index = COGS_MAX,
		.serial = ++cogs->n_serials,
		.last_ns = now_ns,
		.first_event_ns = events->start_ns,
		.last_event_ns = events->start_ns,
		.member = { .type_key = random_hash(0, type.bytes, type.length),
		            .source_key = random_hash(0, source.bytes, source.length),
		            .is_totals = share_is_source(source) },
		.window = { { .start_ns = now_ns }, { .start_ns = now_ns } },
	};
	if (!cog)
		return &cogs->untracked;
	*cog = cogs->untracked;
	cog->type = text_copy((char *)(cog + 1), type);
	cog->source = text_copy((char *)(cog + 1) + type.length, source);
	cog->index = recycled ? recycled->index : (uint32_t)cogs_length(cogs);
	if (recycled) {
		hash_table_remove(&cogs->by_name, &recycled->link);
		TAILQ_REMOVE(&cogs->by_age[recycled->is_repeated], recycled, by_age);
		cogs->n_newcomers -= !recycled->is_repeated;
		free(recycled);
	}
	cogs->n_newcomers++;
	cogs->cog[cog->index] = cog;
	hash_table_add(&cogs->by_name, &cog->link, hash);
	TAILQ_INSERT_TAIL(&cogs->by_age[false], cog, by_age);
	return cog;
}

static inline uint64_t hash_of(const struct cogs *cogs, struct text type, struct text source)
{
	return name_hash(cogs->seed, type) + name_hash(~cogs->seed, source);
}

static ALWAYS_INLINE struct cog *find(const struct cogs *cogs, uint64_t hash, struct text type,
                                      struct text source)
{
	struct cog *cog = HASH_FIRST(&cogs->by_name, struct cog, hash);

	while (cog && !(name_equal(cog->type, type) && name_equal(cog->source, source)))
		cog = HASH_NEXT(cog, struct cog);
	return cog;
}

const struct cog *cogs_find(const struct cogs *cogs, struct text type, struct text source)
{
	return find(cogs, hash_of(cogs, type, source), type, source);
}

/* A source names its types in the same order each time, so its next cog tends to be the next in memory. In a
 * large table that saves most of a look-up's cache misses. */
static inline struct cog *guess(const struct cogs *cogs, const struct events *events)
{
	if (cogs_length(cogs) < UNCACHED_MIN || cogs->next_index >= cogs_length(cogs))
		return NULL;

	struct cog *cog = cogs->cog[cogs->next_index];

	return name_equal(cog->type, events->type) && name_equal(cog->source, events->source) ? cog : NULL;
}

static void touch(struct cogs *cogs, struct cog *cog, int64_t now_ns)
{
	TAILQ_REMOVE(&cogs->by_age[cog->is_repeated], cog, by_age);
	TAILQ_INSERT_TAIL(&cogs->by_age[true], cog, by_age);
	cogs->n_newcomers -= !cog->is_repeated;
	cog->is_repeated = true;
	cog->last_ns = now_ns;
	if (now_ns - cog->window[1].start_ns >= RATE_WINDOW_NS) {
		cog->window[0] = cog->window[1];
		cog->window[1].start_ns = now_ns;
	}
}

static OUT_OF_LINE struct cog *find_or_add(struct cogs *cogs, const struct events *events, int64_t now_ns)
{
	struct cog *cog = guess(cogs, events);

	if (!cog) {
		const uint64_t hash = hash_of(cogs, events->type, events->source);

		cog = find(cogs, hash, events->type, events->source);
		cog = cog ? cog : add(cogs, events, hash, now_ns);
	}
	cogs->next_index = cog->index + 1;
	return cog;
}

void cogs_fill_observation(struct cogs *cogs, struct observation *observation, struct cog_hint *hint,
                           int64_t now_ns)
{
	const struct events *events = observation->ticks.whole;

	if (!events->count)
		return;

	struct cog *cog = hint && hint->index < cogs_length(cogs) ? cogs->cog[hint->index] : NULL;

	if (!cog || cog->serial != hint->serial) {
		cog = find_or_add(cogs, events, now_ns);
		if (hint)
			*hint = (struct cog_hint){ cog->serial, cog->index };
	}
	observation->cog = cog;
	if (!cog_is_tracked(cog)) {
		observation->verdict = fleet_verdict_on_type(&cogs->fleet, cog->member.type_key);
		return;
	}
	if (now_ns > cog->last_ns)
		touch(cogs, cog, now_ns);
	cog->count = saturating_add(cog->count, events->count);
	cog->last_event_ns = MAX(cog->last_event_ns, events->start_ns);
	/* What arrives as a window opens happened before it. */
	for (int i = 0; i < 2; i++)
		if (cog->window[i].start_ns == now_ns)
			cog->window[i].count_at_start = cog->count;

	const struct verdict verdict = fleet_observe(&cogs->fleet, &cog->member, events);

	/* In parts, as it was written: to read it whole would stall the processor. */
	observation->verdict.is_fused = verdict.is_fused;
	observation->verdict.odd = verdict.odd;
	observation->verdict.n_sources = verdict.n_sources;
}

struct verdict cogs_observe_silence(struct cogs *cogs, size_t index, int64_t ns)
{
	struct cog *cog = cogs->cog[index];

	return fleet_observe_silence(&cogs->fleet, &cog->member, cog->last_event_ns, ns);
}

void cogs_merge_share(struct cogs *cogs, const struct wire_batch *batch, int64_t start_ns)
{
	struct share share;
	struct text type;

	if (!share_decode(&share, &type, batch))
		return;

	struct cog *cog = find(cogs, hash_of(cogs, type, batch->source), type, batch->source);

	if (cog)
		fleet_merge_share(&cogs->fleet, &cog->member, &share, start_ns, batch->span_ns);
}

const struct fleet *cogs_fleet(const struct cogs *cogs)
{
	return &cogs->fleet;
}

size_t cogs_length(const struct cogs *cogs)
{
	return cogs->by_name.length;
}

const struct cog *cogs_at(const struct cogs *cogs, size_t index)
{
	return cogs->cog[index];
}

double cog_rate(const struct cog *cog, int64_t now_ns)
{
	const double count = (double)(cog->count - cog->window[0].count_at_start);
	const double busy_s = (double)(cog->last_ns - cog->window[0].start_ns) / NS_PER_S;
	const double idle_s = (double)(now_ns - cog->last_ns) / NS_PER_S;

	/* It has stopped once it has missed a summary a second, and three of its own events. */
	if (count == 0 || (idle_s > 2 && idle_s > 3 * busy_s / count))
		return 0;
	return count / MAX(busy_s, idle_s);
}
