/* Voices side by side. C's operators work on all lanes at once; a comparison gives a mask. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#ifdef __SSE__
#include <xmmintrin.h>
#endif

#ifdef LANES_WIDE
#include <immintrin.h>

/* See wide.h. */
enum { N_LANES = 8 };
#else
/* 128 bits, which every x86-64 and aarch64 processor has. */
enum { N_LANES = 4 };
#endif

typedef float lanes __attribute__((vector_size(N_LANES * sizeof(float))));
typedef int32_t lanes_int __attribute__((vector_size(sizeof(lanes))));
typedef uint32_t lanes_bits __attribute__((vector_size(sizeof(lanes))));

static inline lanes lanes_of(float value)
{
	return value - (lanes){ 0 };
}

static inline lanes lanes_select(lanes_int mask, lanes yes, lanes no)
{
	return (lanes)((mask & (lanes_int)yes) | (~mask & (lanes_int)no));
}

/* GCC does not see that these are one instruction each. */
static inline lanes lanes_min(lanes a, lanes b)
{
#ifdef LANES_WIDE
	return _mm256_min_ps(a, b);
#elif defined __SSE__
	return _mm_min_ps(a, b);
#else
	return lanes_select(a < b, a, b);
#endif
}

static inline lanes lanes_max(lanes a, lanes b)
{
#ifdef LANES_WIDE
	return _mm256_max_ps(a, b);
#elif defined __SSE__
	return _mm_max_ps(a, b);
#else
	return lanes_select(a > b, a, b);
#endif
}

/* A bit for each lane of a mask that is set. It may decide what work to skip, but never what a lane gets. */
static inline unsigned lanes_which(lanes_int mask)
{
#ifdef LANES_WIDE
	return (unsigned)_mm256_movemask_ps((lanes)mask);
#elif defined __SSE__
	return (unsigned)_mm_movemask_ps((lanes)mask);
#else
	return (unsigned)((mask[0] & 1) | (mask[1] & 2) | (mask[2] & 4) | (mask[3] & 8));
#endif
}

/* Four floats in a row for each lane, each from a place of its own: row[n][lane] is from[lane][n]. */
static inline void lanes_gather(const float *const from[N_LANES], lanes row[4])
{
#ifdef LANES_WIDE
	const lanes a = _mm256_loadu2_m128(from[4], from[0]);
	const lanes b = _mm256_loadu2_m128(from[5], from[1]);
	const lanes c = _mm256_loadu2_m128(from[6], from[2]);
	const lanes d = _mm256_loadu2_m128(from[7], from[3]);
	const lanes early[] = { _mm256_unpacklo_ps(a, b), _mm256_unpacklo_ps(c, d) };
	const lanes late[] = { _mm256_unpackhi_ps(a, b), _mm256_unpackhi_ps(c, d) };

	row[0] = _mm256_shuffle_ps(early[0], early[1], _MM_SHUFFLE(1, 0, 1, 0));
	row[1] = _mm256_shuffle_ps(early[0], early[1], _MM_SHUFFLE(3, 2, 3, 2));
	row[2] = _mm256_shuffle_ps(late[0], late[1], _MM_SHUFFLE(1, 0, 1, 0));
	row[3] = _mm256_shuffle_ps(late[0], late[1], _MM_SHUFFLE(3, 2, 3, 2));
#elif defined __SSE__
#pragma GCC unroll 4
	for (int lane = 0; lane < N_LANES; lane++)
		row[lane] = _mm_loadu_ps(from[lane]);
	_MM_TRANSPOSE4_PS(row[0], row[1], row[2], row[3]);
#else
#pragma GCC unroll 4
	for (int n = 0; n < 4; n++)
		row[n] = (lanes){ from[0][n], from[1][n], from[2][n], from[3][n] };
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
