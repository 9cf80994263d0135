#include "lib/registry.h"

#include "wire/batch.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

struct cog_name {
	struct text type; /* first, so that it can be compared as its type */
	uint32_t cog;
	char bytes[];
};

_Atomic uint32_t registry_n_cogs;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *by_type;                                    /* a tsearch() tree */
static const struct cog_name *by_cog[REGISTRY_CAPACITY]; /* costs only the pages in use */

static uint32_t add_name(struct text type)
{
	const uint32_t cog = registry_n_cogs + 1;
	struct cog_name *entry = cog < REGISTRY_CAPACITY ? malloc(sizeof(*entry) + type.length) : NULL;

	if (!entry)
		return 0;
	memcpy(entry->bytes, type.bytes, type.length);
	entry->type = (struct text){ entry->bytes, type.length };
	entry->cog = cog;
	if (!tsearch(entry, &by_type, text_compare)) {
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

	struct cog_name **known = tfind(&name, &by_type, text_compare);
	const uint32_t cog = known ? (*known)->cog : add_name(name);

	registry_unlock();
	return cog;
}

struct text registry_type(uint32_t cog)
{
	return by_cog[cog]->type;
}

void registry_lock(void)
{
	pthread_mutex_lock(&lock);
}

void registry_unlock(void)
{
	pthread_mutex_unlock(&lock);
}
