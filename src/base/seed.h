/* A number that nobody else has or can guess, for identities and hash tables. */
#pragma once

#include "base/clock.h"
#include "base/random.h"

#include <sys/random.h>
#include <unistd.h>

/* Never waits: early in a boot it makes do with the time, the process and the thread's stack. */
static inline uint64_t seed_new(void)
{
	uint64_t seed;

	if (getrandom(&seed, sizeof(seed), GRND_NONBLOCK) == sizeof(seed))
		return seed;
	return random_mix((uint64_t)clock_read_ns(CLOCK_REALTIME) ^ (uintptr_t)&seed) + (uint64_t)getpid();
}
