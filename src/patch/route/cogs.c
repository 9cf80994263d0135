#include "patch/route/cogs.h"

#include "base/clock.h"
#include "base/macros.h"
#include "patch/route/name.h"

#include <stdlib.h>

#define RECYCLE_IDLE_NS (10 * NS_PER_S)
#define RATE_WINDOW_NS NS_PER_S

/* A few cogs use only the first buckets, so that they do not each touch a page of their own. */
enum { FEW_COGS = 256, FEW_BUCKETS = 1024, HINT_BITS = 11 };
enum { DISORDER_MAX = 4096, DISORDER_MEMORY = 64 };

TAILQ_HEAD(cog_queue, cog);
LIST_HEAD(cog_bucket, cog);

struct cogs {
	uint64_t seed;
	struct cog *latest;
	unsigned disorder; /* how many of the latest cogs guess() would have missed, out of DISORDER_MAX */
	struct cog_queue by_age[2]; /* indexed by is_repeated; oldest first */
	uint32_t length;
	/* The last cog found with each sketch. Used only while there are few, so before any is recycled. */
	struct cog *hint[1 << HINT_BITS];
	struct cog *cog[COGS_MAX];
	struct cog_bucket bucket[COGS_MAX];
};

struct cogs *cogs_new(uint64_t seed)
{
	struct cogs *cogs = calloc(1, sizeof(*cogs));

	if (!cogs)
		return NULL;
	cogs->seed = seed;
	TAILQ_INIT(&cogs->by_age[false]);
	TAILQ_INIT(&cogs->by_age[true]);
	return cogs;
}

void cogs_free(struct cogs *cogs)
{
	for (size_t i = 0; cogs && i < cogs->length; i++)
		free(cogs->cog[i]);
	free(cogs);
}

static struct cog *choose_to_recycle(const struct cogs *cogs, int64_t now_ns)
{
	struct cog *longest_idle = TAILQ_FIRST(&cogs->by_age[true]);

	if (!TAILQ_EMPTY(&cogs->by_age[false]))
		return TAILQ_FIRST(&cogs->by_age[false]);
	return now_ns - longest_idle->last_ns > RECYCLE_IDLE_NS ? longest_idle : NULL;
}

static inline size_t bucket_of(const struct cogs *cogs, uint64_t hash)
{
	return hash & (cogs->length <= FEW_COGS ? FEW_BUCKETS - 1 : COGS_MAX - 1);
}

static void use_all_buckets(struct cogs *cogs)
{
	for (size_t i = 0; i < FEW_COGS; i++) {
		struct cog *cog = cogs->cog[i];

		LIST_REMOVE(cog, in_bucket);
		LIST_INSERT_HEAD(&cogs->bucket[bucket_of(cogs, cog->hash)], cog, in_bucket);
	}
}

static OUT_OF_LINE struct cog *add(struct cogs *cogs, struct text type, struct text source, uint64_t hash,
                                   int64_t now_ns)
{
	struct cog *recycled = cogs->length == COGS_MAX ? choose_to_recycle(cogs, now_ns) : NULL;

	if (cogs->length == COGS_MAX && !recycled)
		return NULL;

	struct cog *cog = calloc(1, sizeof(*cog) + type.length + source.length);

	if (!cog)
		return NULL;
	cog->type = text_copy(cog->names, type);
	cog->source = text_copy(cog->names + type.length, source);
	cog->hash = hash;
	cog->last_ns = cog->window[0].start_ns = cog->window[1].start_ns = now_ns;
	cog->index = recycled ? recycled->index : cogs->length++;
	if (recycled) {
		LIST_REMOVE(recycled, in_bucket);
		TAILQ_REMOVE(&cogs->by_age[recycled->is_repeated], recycled, by_age);
		free(recycled);
	} else if (cog->index == FEW_COGS) {
		use_all_buckets(cogs);
	}
	cogs->cog[cog->index] = cog;
	LIST_INSERT_HEAD(&cogs->bucket[bucket_of(cogs, hash)], cog, in_bucket);
	TAILQ_INSERT_TAIL(&cogs->by_age[false], cog, by_age);
	return cog;
}

static inline bool is_named(const struct cog *cog, struct text type, struct text source)
{
	return name_equal(cog->type, type) && name_equal(cog->source, source);
}

static inline uint64_t hash_of(const struct cogs *cogs, struct text type, struct text source)
{
	return name_hash(cogs->seed, type) + name_hash(~cogs->seed, source);
}

/* A run's ticks all ask for the same cog, and a source names its types in the same order each time. In a
 * large table, this saves the misses of the cache. */
static struct cog *guess(const struct cogs *cogs, struct text type, struct text source)
{
	const size_t next = cogs->latest->index + 1U;

	if (is_named(cogs->latest, type, source))
		return cogs->latest;
	return next < cogs->length && is_named(cogs->cog[next], type, source) ? cogs->cog[next] : NULL;
}

static ALWAYS_INLINE struct cog *find(const struct cogs *cogs, struct text type, struct text source)
{
	const uint64_t hash = hash_of(cogs, type, source);
	struct cog *cog = LIST_FIRST(&cogs->bucket[bucket_of(cogs, hash)]);

	while (cog && (cog->hash != hash || !is_named(cog, type, source)))
		cog = LIST_NEXT(cog, in_bucket);
	return cog;
}

const struct cog *cogs_find(const struct cogs *cogs, struct text type, struct text source)
{
	return find(cogs, type, source);
}

static void touch(struct cogs *cogs, struct cog *cog, int64_t now_ns)
{
	TAILQ_REMOVE(&cogs->by_age[cog->is_repeated], cog, by_age);
	TAILQ_INSERT_TAIL(&cogs->by_age[true], cog, by_age);
	cog->is_repeated = true;
	cog->last_ns = now_ns;
	if (now_ns - cog->window[1].start_ns >= RATE_WINDOW_NS) {
		cog->window[0] = cog->window[1];
		cog->window[1].start_ns = now_ns;
	}
}

static OUT_OF_LINE struct cog *find_or_add(struct cogs *cogs, struct text type, struct text source,
                                           int64_t now_ns)
{
	/* Where cogs come in no order, as in a file of events, guessing costs more than it saves. */
	const bool is_orderly = cogs->latest && cogs->disorder < DISORDER_MAX / 2;
	const uint32_t latest_index = cogs->latest ? cogs->latest->index : 0;
	struct cog *cog = is_orderly ? guess(cogs, type, source) : NULL;

	if (!cog)
		cog = find(cogs, type, source);
	if (!cog)
		cog = add(cogs, type, source, hash_of(cogs, type, source), now_ns);
	cogs->latest = cog;
	if (!cog)
		return NULL;
	cogs->disorder += MIN((cog->index - latest_index) / 2, 1U) * (DISORDER_MAX / DISORDER_MEMORY) -
	                  cogs->disorder / DISORDER_MEMORY;
	return cog;
}

/* Among a few cogs, a hint nearly always spares the seeded hash. */
static ALWAYS_INLINE struct cog *find_or_add_among_few(struct cogs *cogs, struct text type,
                                                       struct text source, int64_t now_ns)
{
	const uint64_t sketch = name_sketch(type, UINT64_C(0x9e3779b97f4a7c15)) +
	                        name_sketch(source, UINT64_C(0xbf58476d1ce4e5b9));
	struct cog **hint = &cogs->hint[sketch >> (64 - HINT_BITS)];

	if (!*hint || !is_named(*hint, type, source))
		*hint = find_or_add(cogs, type, source, now_ns);
	return *hint;
}

__attribute__((flatten)) struct cog *cogs_count(struct cogs *cogs, struct text type, struct text source,
                                                uint64_t count, int64_t now_ns)
{
	struct cog *cog = cogs->length < FEW_COGS ? find_or_add_among_few(cogs, type, source, now_ns)
	                                          : find_or_add(cogs, type, source, now_ns);

	if (!cog)
		return NULL;
	if (now_ns > cog->last_ns)
		touch(cogs, cog, now_ns);
	cog->count = saturating_add(cog->count, count);
	/* What arrives as a window opens happened before it. */
	for (int i = 0; i < 2; i++)
		if (cog->window[i].start_ns == now_ns)
			cog->window[i].count_at_start = cog->count;
	return cog;
}

size_t cogs_length(const struct cogs *cogs)
{
	return cogs->length;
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
