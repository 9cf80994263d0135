/* The names of the process's cogs. A cog is never forgotten. */
#pragma once

#include "base/text.h"

#include <stdatomic.h>
#include <stdint.h>

/* Cogs count from 1, and stay below this. */
enum { REGISTRY_CAPACITY = 65536 };

extern _Atomic uint32_t registry_n_cogs;

/* [any] Returns the type's cog, or 0. */
uint32_t registry_add(const char *type);

/* [any] These two take no lock. */
static inline bool registry_has(uint32_t cog)
{
	return cog - 1 < atomic_load_explicit(&registry_n_cogs, memory_order_acquire);
}

struct text registry_type(uint32_t cog);

/* [any] Holds off registry_add(), for fork(). */
void registry_lock(void);
void registry_unlock(void);
