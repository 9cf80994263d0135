/* Four voices side by side. C's operators work on all lanes at once; a comparison gives a mask. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* 128 bits, which every x86-64 and aarch64 processor has. */
enum { N_LANES = 4 };

typedef float lanes __attribute__((vector_size(N_LANES * sizeof(float))));
typedef int32_t lanes_int __attribute__((vector_size(sizeof(lanes))));
typedef uint32_t lanes_bits __attribute__((vector_size(sizeof(lanes))));

static inline lanes lanes_of(float value)
{
	return (lanes){ value, value, value, value };
}

static inline lanes lanes_select(lanes_int mask, lanes yes, lanes no)
{
	return (lanes)((mask & (lanes_int)yes) | (~mask & (lanes_int)no));
}

/* GCC does not see that these are one instruction each. */
static inline lanes lanes_min(lanes a, lanes b)
{
#ifdef __SSE__
	return __builtin_ia32_minps(a, b);
#else
	return lanes_select(a < b, a, b);
#endif
}

static inline lanes lanes_max(lanes a, lanes b)
{
#ifdef __SSE__
	return __builtin_ia32_maxps(a, b);
#else
	return lanes_select(a > b, a, b);
#endif
}

static inline lanes lanes_abs(lanes value)
{
	return (lanes)((lanes_int)value & INT32_MAX);
}

/* Toward zero, for values that fit an int32_t. */
static inline lanes lanes_truncate(lanes value)
{
	return __builtin_convertvector(__builtin_convertvector(value, lanes_int), lanes);
}

/* Uniform in [0, 1), by xorshift. No lane of *state may be 0. */
static inline lanes lanes_random(lanes_bits *state)
{
	*state ^= *state << 13;
	*state ^= *state >> 17;
	*state ^= *state << 5;
	return __builtin_convertvector((lanes_int)(*state >> 8), lanes) * 0x1p-24F;
}
