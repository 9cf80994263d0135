#include "insight/insight.h"

#include "base/macros.h"
#include "base/random.h"
#include "wire/liveness.h"

#include <stdlib.h>

#define FORGET_NS (HISTORY_BINS * BIN_NS)
#define ONE_OFF_NS (2 * NS_PER_S)

struct insight {
	int64_t start_ns;
	uint64_t seed;
	size_t length, hand;
	struct watched *latest;
	struct watched *cog[INSIGHT_COGS_MAX], *bucket[INSIGHT_COGS_MAX];
	uint64_t source_hash[INSIGHT_COGS_MAX];
};

struct insight *insight_new(int64_t start_ns, uint64_t seed)
{
	struct insight *insight = calloc(1, sizeof(*insight));

	if (insight) {
		insight->start_ns = start_ns;
		insight->seed = seed;
	}
	return insight;
}

void insight_free(struct insight *insight)
{
	for (size_t i = 0; insight && i < insight->length; i++)
		free(insight->cog[i]);
	free(insight);
}

static bool is_named(const struct watched *cog, const struct events *events)
{
	return text_equal(cog->type, events->type) && text_equal(cog->source, events->source);
}

/* Returns an index, or -1. It looks at one cog only, so a flood of names costs next to nothing. */
static int make_room(struct insight *insight, int64_t now_ns, bool is_urgent)
{
	if (insight->length < INSIGHT_COGS_MAX) {
		insight->cog[insight->length] = malloc(sizeof(struct watched));
		return insight->cog[insight->length] ? (int)insight->length++ : -1;
	}
	insight->hand = (insight->hand + 1) % INSIGHT_COGS_MAX;

	struct watched *cog = insight->cog[insight->hand];
	struct watched **link = &insight->bucket[cog->hash % INSIGHT_COGS_MAX];

	if (!is_urgent &&
	    now_ns - cog->last_ns <
	            (cog->last_ns == cog->first_ns && !liveness_is_news(cog->type) ? ONE_OFF_NS : FORGET_NS))
		return -1;
	while (*link != cog)
		link = &(*link)->next_in_bucket;
	*link = cog->next_in_bucket;
	return (int)insight->hand;
}

static struct text keep(char *at, struct text name)
{
	name = text_shorten(name, WIRE_TEXT_MAX);
	if (name.length)
		memcpy(at, name.bytes, name.length);
	return (struct text){ at, name.length };
}

static struct watched *add(struct insight *insight, const struct events *events, uint64_t source_hash,
                           uint64_t hash)
{
	const int index = make_room(insight, events->start_ns, liveness_is_news(events->type));

	if (index < 0)
		return NULL;

	struct watched *cog = insight->cog[index];
	struct watched **bucket = &insight->bucket[hash % INSIGHT_COGS_MAX];

	*cog = (struct watched){ .hash = hash, .next_in_bucket = *bucket };
	*bucket = cog;
	cog->type = keep(cog->names, events->type);
	cog->source = keep(cog->names + WIRE_TEXT_MAX, events->source);
	cog->first_ns = cog->last_ns = cog->source_since_ns = events->start_ns;
	insight->source_hash[index] = source_hash;
	for (size_t i = 0; i < insight->length; i++)
		if (insight->source_hash[i] == source_hash)
			cog->source_since_ns = MIN(cog->source_since_ns, insight->cog[i]->source_since_ns);
	return cog;
}

static struct watched *find_or_add(struct insight *insight, const struct events *events)
{
	const uint64_t source_hash = random_hash(insight->seed, events->source.bytes, events->source.length);
	const uint64_t hash = random_hash(source_hash, events->type.bytes, events->type.length);

	for (struct watched *cog = insight->bucket[hash % INSIGHT_COGS_MAX]; cog; cog = cog->next_in_bucket)
		if (cog->hash == hash && is_named(cog, events))
			return cog;
	return add(insight, events, source_hash, hash);
}

void insight_add(struct insight *insight, const struct events *events)
{
	struct events own = *events;

	if (!events->count)
		return;
	own.start_ns = MAX(events->start_ns - insight->start_ns, 0);
	if (!insight->latest || !is_named(insight->latest, events))
		insight->latest = find_or_add(insight, &own);
	if (insight->latest) {
		insight->latest->last_ns = MAX(insight->latest->last_ns, own.start_ns);
		history_add(&insight->latest->history, &own);
	}
}

void insight_goodbye(struct insight *insight, struct text source, int64_t ns)
{
	const uint64_t source_hash = random_hash(insight->seed, source.bytes, source.length);

	for (size_t i = 0; i < insight->length; i++)
		if (insight->source_hash[i] == source_hash)
			insight->cog[i]->goodbye_ns = ns - insight->start_ns;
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
