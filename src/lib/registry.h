/* The names of the process's cogs: its types, and their details. A cog is never forgotten. */
#pragma once

#include "base/text.h"
#include "wire/quality.h"

#include <stdatomic.h>
#include <stdint.h>

/* Cogs count from 1, and stay below this. */
enum { REGISTRY_CAPACITY = 65536 };

/* Far more than are sent by name, so that the busiest are among them. Details leave half the cogs to types.
 */
enum { REGISTRY_DETAILS_OF_TYPE_MAX = 1024, REGISTRY_DETAILS_MAX = REGISTRY_CAPACITY / 2 };

extern _Atomic uint32_t registry_n_cogs;

/* [any] Returns the type's cog, or 0. */
uint32_t registry_add(const char *type);

/* [any] Returns the cog for a detail of that cog's type. Past a limit it is that of "other", or else the
 * type's. */
uint32_t registry_add_detail(uint32_t cog, const char *detail);

/* [any] These take no lock, and all but the first need a cog that exists. */
static inline bool registry_has(uint32_t cog)
{
	return cog - 1 < atomic_load_explicit(&registry_n_cogs, memory_order_acquire);
}

struct text registry_type(uint32_t cog);
struct text registry_detail(uint32_t cog);

/* The cog without its detail, which is never a later one. */
uint32_t registry_type_cog(uint32_t cog);

/* A type and its details have one unit. */
enum unit registry_unit(uint32_t cog);
void registry_set_unit(uint32_t cog, enum unit unit);

/* [any] Holds off additions, for fork(). */
void registry_lock(void);
void registry_unlock(void);
