#include "patch/cogs.h"

#include "base/clock.h"
#include "base/macros.h"
#include "base/random.h"

#include <stdlib.h>

#define RECYCLE_IDLE_NS (10 * NS_PER_S)
#define RATE_WINDOW_NS NS_PER_S

TAILQ_HEAD(cog_queue, cog);
LIST_HEAD(cog_bucket, cog);

struct cogs {
	uint64_t seed;
	struct cog *latest;         /* a run's ticks all ask for the same one */
	struct cog_queue by_age[2]; /* indexed by is_repeated; oldest first */
	uint32_t length;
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

static bool is_named(const struct cog *cog, struct text type, struct text source)
{
	return text_equal(cog->type, type) && text_equal(cog->source, source);
}

static struct cog *choose_to_recycle(const struct cogs *cogs, int64_t now_ns)
{
	struct cog *longest_idle = TAILQ_FIRST(&cogs->by_age[true]);

	if (!TAILQ_EMPTY(&cogs->by_age[false]))
		return TAILQ_FIRST(&cogs->by_age[false]);
	return now_ns - longest_idle->last_ns > RECYCLE_IDLE_NS ? longest_idle : NULL;
}

static struct cog *add(struct cogs *cogs, struct text type, struct text source, uint64_t hash, int64_t now_ns)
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
	}
	cogs->cog[cog->index] = cog;
	LIST_INSERT_HEAD(&cogs->bucket[hash % COGS_MAX], cog, in_bucket);
	TAILQ_INSERT_TAIL(&cogs->by_age[false], cog, by_age);
	return cog;
}

static uint64_t hash_of(const struct cogs *cogs, struct text type, struct text source)
{
	return random_hash(random_hash(cogs->seed, type.bytes, type.length), source.bytes, source.length);
}

static struct cog *find(const struct cogs *cogs, struct text type, struct text source)
{
	if (cogs->latest && is_named(cogs->latest, type, source))
		return cogs->latest;

	/* A source names its types in the same order each time. In a large table, this saves the misses of
	 * the cache. */
	const size_t next = cogs->latest ? cogs->latest->index + 1U : 0;

	if (next < cogs->length && is_named(cogs->cog[next], type, source))
		return cogs->cog[next];

	const uint64_t hash = hash_of(cogs, type, source);
	struct cog *cog = LIST_FIRST(&cogs->bucket[hash % COGS_MAX]);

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

struct cog *cogs_count(struct cogs *cogs, struct text type, struct text source, uint64_t count,
                       int64_t now_ns)
{
	struct cog *cog = find(cogs, type, source);

	if (!cog)
		cog = add(cogs, type, source, hash_of(cogs, type, source), now_ns);
	cogs->latest = cog;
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
