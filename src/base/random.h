/* Seeded random numbers (SplitMix64) and hashing. Repeatable, and not for secrets. */
#pragma once

#include <stddef.h>
#include <stdint.h>

static inline uint64_t random_mix(uint64_t bits)
{
	bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
	bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
	return bits ^ (bits >> 31);
}

/* Any value of *state is a good seed. */
static inline uint64_t random_next(uint64_t *state)
{
	*state += UINT64_C(0x9e3779b97f4a7c15);
	return random_mix(*state);
}

/* In [0, bound), or 0 if bound is 0. */
static inline uint32_t random_below(uint64_t *state, uint32_t bound)
{
	return (uint32_t)(((random_next(state) >> 32) * bound) >> 32);
}

/* In [0, 1). */
static inline double random_unit(uint64_t *state)
{
	return (double)(random_next(state) >> 11) * 0x1p-53;
}

/* The same on every machine. */
static inline uint64_t random_hash(uint64_t seed, const char *bytes, size_t length)
{
	for (size_t i = 0; i < length; i++)
		seed = (seed ^ (unsigned char)bytes[i]) * UINT64_C(0x100000001b3);
	return random_mix(seed + length);
}
