#include "lib/registry.h"

#include "wire/batch.h"
#include "wire/detail.h"
#include "wire/detail_set.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

struct cog_name {
	struct text type, detail;
	uint32_t cog;
	struct cog_name *of_type; /* itself, if it has no detail */
	/* A type's. */
	uint32_t n_details;
	_Atomic enum unit unit;
	char bytes[];
};

_Atomic uint32_t registry_n_cogs;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *by_name;                              /* a tsearch() tree */
static struct cog_name *by_cog[REGISTRY_CAPACITY]; /* costs only the pages in use */
static uint32_t n_details;

static int compare(const void *a, const void *b)
{
	const struct cog_name *first = a, *second = b;
	const int order = text_compare(&first->type, &second->type);

	return order || !(first->detail.length || second->detail.length)
	               ? order
	               : text_compare(&first->detail, &second->detail);
}

static uint32_t find(struct text type, struct text detail)
{
	struct cog_name **known =
		tfind(&(struct cog_name){ .type = type, .detail = detail }, &by_name, compare);

	return known ? (*known)->cog : 0;
}

/* Adds a detail of that type, or with NULL a type. */
static uint32_t add(struct cog_name *of_type, struct text name)
{
	const uint32_t cog = registry_n_cogs + 1;
	struct cog_name *entry = cog < REGISTRY_CAPACITY ? calloc(1, sizeof(*entry) + name.length) : NULL;

	if (!entry)
		return 0;
	name = text_copy(entry->bytes, name);
	entry->type = of_type ? of_type->type : name;
	entry->detail = of_type ? name : text_of("");
	entry->of_type = of_type ? of_type : entry;
	entry->cog = cog;
	if (!tsearch(entry, &by_name, compare)) {
		free(entry);
		return 0;
	}
	by_cog[cog] = entry;
	registry_n_cogs = cog;
	return cog;
}

uint32_t registry_add(const char *type)
{
	if (!type || !*type)
		return 0;

	const struct text name = text_shorten(text_of(type), WIRE_TEXT_MAX);

	registry_lock();

	const uint32_t known = find(name, text_of(""));
	const uint32_t cog = known ? known : add(NULL, name);

	registry_unlock();
	return cog;
}

static uint32_t find_or_add_detail(struct cog_name *of_type, struct text detail, uint32_t most)
{
	const uint32_t known = find(of_type->type, detail);

	if (known || of_type->n_details >= most || n_details >= REGISTRY_DETAILS_MAX)
		return known;
	of_type->n_details++;
	n_details++;
	return add(of_type, detail);
}

uint32_t registry_add_detail(uint32_t cog, const char *detail)
{
	struct cog_name *of_type = by_cog[cog]->of_type;
	char folded[DETAIL_MAX];
	const struct text name = detail_fold(text_of(detail ? detail : ""), folded);

	registry_lock();
	cog = find_or_add_detail(of_type, name, REGISTRY_DETAILS_OF_TYPE_MAX);
	if (!cog)
		cog = find_or_add_detail(of_type, text_of(DETAIL_OTHER), REGISTRY_DETAILS_OF_TYPE_MAX + 1);
	registry_unlock();
	return cog ? cog : of_type->cog;
}

struct text registry_type(uint32_t cog)
{
	return by_cog[cog]->type;
}

struct text registry_detail(uint32_t cog)
{
	return by_cog[cog]->detail;
}

uint32_t registry_type_cog(uint32_t cog)
{
	return by_cog[cog]->of_type->cog;
}

enum unit registry_unit(uint32_t cog)
{
	return atomic_load_explicit(&by_cog[cog]->of_type->unit, memory_order_relaxed);
}

/* Writes only a change, so that threads do not take the cache line from each other. */
void registry_set_unit(uint32_t cog, enum unit unit)
{
	if (registry_unit(cog) != unit)
		atomic_store_explicit(&by_cog[cog]->of_type->unit, unit, memory_order_relaxed);
}

void registry_lock(void)
{
	pthread_mutex_lock(&lock);
}

void registry_unlock(void)
{
	pthread_mutex_unlock(&lock);
}
