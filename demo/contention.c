/* Contention: every request takes the lock on a cache of prices. That costs nothing until the cache goes
 * cold, because a miss is fetched with the lock held. */
#include "base/macros.h"
#include "demo/customers.h"
#include "demo/scene.h"

#include <earshot.h>
#include <stdatomic.h>

#define FETCH_S 0.012
#define LOCK_POLL_S 0.0005
/* Healthy workers collide now and then, and that is not worth a sound. */
#define HARMLESS_NAPS 4

static pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_cache_cold;
static earshot_cog wait_cog;

/* Polls, as a database's busy handler does. Each further nap is a lock.wait, whose quality is the wait so
 * far. */
static void lock_cache(void)
{
	const double start = scene_now();

	for (long n_naps = 1; pthread_mutex_trylock(&cache_lock); n_naps++) {
		scene_sleep_until(scene_now() + LOCK_POLL_S);
		if (n_naps > HARMLESS_NAPS)
			earshot_emit_duration(wait_cog, scene_ns_since(start));
	}
}

static bool handle(const struct request *request)
{
	lock_cache();
	if (is_cache_cold)
		scene_sleep_until(scene_now() + FETCH_S); /* the bug: a slow call under the lock */
	pthread_mutex_unlock(&cache_lock);
	return service_handle(request);
}

static void lose_cache(void)
{
	is_cache_cold = true;
	customers_call();
}

static void begin(void)
{
	wait_cog = earshot_register("lock.wait");
	customers_meet(handle);
}

static const struct act acts[] = {
	{ 8, "A healthy service: net.send, db.query and fs.write.", customers_call },
	{ 8,
	  "A slow call is now made under a lock. The workers fight for it: lock.wait starts, db.query slows.",
	  lose_cache },
};

const struct scene scene = { begin, acts, COUNT_OF(acts), service_stop };
