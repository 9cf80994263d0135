#include "probes/otlp/sources.h"

#include "fleet/name.h"

#include <stdlib.h>

/* A quiet service cannot be told from one that has ended, so neither is ever called lost. */
#define QUIET_MAX_NS (600 * NS_PER_S)

static struct source *find_source(const struct sources *sources, struct text name)
{
	struct source *source = HASH_FIRST(&sources->by_name, struct source, name_hash(sources->seed, name));

	while (source && !text_equal(source->name, name))
		source = HASH_NEXT(source, struct source);
	return source;
}

static struct source *source_named(struct sources *sources, struct text name)
{
	if (sources->latest && text_equal(sources->latest->name, name))
		return sources->latest;

	struct source *source = find_source(sources, name);

	if (!source && sources->by_name.length >= SOURCES_MAX) {
		name = text_of("other");
		source = find_source(sources, name);
	}
	if (!source && (source = calloc(1, sizeof(*source) + name.length + 1))) {
		source->name = text_copy(source->bytes, name);
		batcher_init(&source->batcher, sources->outlet, source->bytes);
		hash_table_add(&sources->by_name, &source->link, name_hash(sources->seed, name));
		LIST_INSERT_HEAD(&sources->all, source, in_all);
	}
	return sources->latest = source;
}

static size_t cog_size(struct text type, struct text detail)
{
	return sizeof(struct cog) + type.length + detail.length;
}

struct cog *sources_hold(struct sources *sources, const struct events *events, int64_t now_ns)
{
	struct source *source = source_named(sources, events->source);

	if (!source)
		return NULL;

	const uint64_t hash = name_hash(name_hash(source->link.hash, events->type), events->detail);
	struct cog *cog = HASH_FIRST(&sources->cogs, struct cog, hash);

	while (cog && (cog->source != source || cog->unit != events->unit ||
	               !text_equal(cog->type, events->type) || !text_equal(cog->detail, events->detail)))
		cog = HASH_NEXT(cog, struct cog);
	if (!cog) {
		cog = calloc(1, cog_size(events->type, events->detail));
		if (!cog)
			return NULL;
		cog->source = source;
		cog->type = text_copy(cog->bytes, events->type);
		cog->detail = text_copy(cog->bytes + cog->type.length, events->detail);
		cog->unit = events->unit;
		hash_table_add(&sources->cogs, &cog->link, hash);
		sources->cog_bytes += cog_size(cog->type, cog->detail);
		source->n_cogs++;
	}
	cog->n_events++;
	source->used_ns = now_ns;
	return cog;
}

void sources_release(struct sources *sources, struct cog *cog)
{
	if (--cog->n_events)
		return;
	hash_table_remove(&sources->cogs, &cog->link);
	sources->cog_bytes -= cog_size(cog->type, cog->detail);
	cog->source->n_cogs--;
	free(cog);
}

static void end_source(struct sources *sources, struct source *source, int64_t now_ns)
{
	batcher_say_goodbye(&source->batcher, now_ns);
	batcher_clear(&source->batcher);
	hash_table_remove(&sources->by_name, &source->link);
	LIST_REMOVE(source, in_all);
	sources->latest = NULL;
	free(source);
}

void sources_keep_alive(struct sources *sources, int64_t now_ns)
{
	for (struct source *source = LIST_FIRST(&sources->all), *next; source; source = next) {
		next = LIST_NEXT(source, in_all);
		if (!source->n_cogs && now_ns - source->used_ns > QUIET_MAX_NS)
			end_source(sources, source, now_ns);
		else
			batcher_keep_alive(&source->batcher, now_ns);
	}
}

void sources_close(struct sources *sources, int64_t now_ns)
{
	for (struct source *source = LIST_FIRST(&sources->all), *next; source; source = next) {
		next = LIST_NEXT(source, in_all);
		end_source(sources, source, now_ns);
	}
	hash_table_release(&sources->by_name);
	hash_table_release(&sources->cogs);
}
