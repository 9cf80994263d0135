/* Maths on lanes: the shapes that effects need, accurate enough for hearing and the same on every machine. */
#pragma once

#include "dsp/lanes.h"

#include <math.h>

#define DSP_TAU 6.2831853F

/* value where mask is set, and 0 elsewhere. */
static inline lanes lanes_where(lanes_int mask, lanes value)
{
	return (lanes)(mask & (lanes_int)value);
}

static inline lanes lanes_clamp(lanes value, float low, float high)
{
	return lanes_min(lanes_max(value, lanes_of(low)), lanes_of(high));
}

/* from when share is 0, and to when it is 1. */
static inline lanes lanes_mix(lanes from, lanes to, lanes share)
{
	return from + (to - from) * share;
}

/* 0 up to low, 1 from high, and a smooth S between them. */
static inline lanes lanes_rise(lanes value, float low, float high)
{
	const lanes x = lanes_clamp((value - low) * (1 / (high - low)), 0, 1);

	return x * x * (3 - 2 * x);
}

static inline lanes lanes_sqrt(lanes value)
{
#ifdef LANES_WIDE
	return _mm256_sqrt_ps(value);
#elif defined __SSE__
	return _mm_sqrt_ps(value);
#else
	for (int lane = 0; lane < N_LANES; lane++)
		value[lane] = sqrtf(value[lane]);
	return value;
#endif
}

/* Within 0.02 cents, for powers from -126 to 126. */
static inline lanes lanes_exp2(lanes power)
{
	const lanes_int biased = __builtin_convertvector(power + 127.5F, lanes_int);
	const lanes x = power - __builtin_convertvector(biased - 127, lanes);
	const lanes high = 0.05550411F + x * (0.00961813F + x * 0.00133336F);

	return (lanes)(biased << 23) * (1 + x * (0.69314718F + x * (0.24022651F + x * high)));
}

/* Within 0.0001, for positive values. */
static inline lanes lanes_log2(lanes value)
{
	const lanes whole = __builtin_convertvector(((lanes_int)value >> 23) - 127, lanes);
	const lanes mantissa = (lanes)(((lanes_int)value & 0x7fffff) | 0x3f800000);
	const lanes x = (mantissa - 1) / (mantissa + 1);
	const lanes x2 = x * x;

	return whole + x * (2.8853901F + x2 * (0.9617967F + x2 * (0.5770780F + x2 * 0.4121986F)));
}

/* low when share is 0 and high when it is 1, in equal ratios: the way to map quality to a frequency. */
static inline lanes lanes_sweep(float low, float high, lanes share)
{
	return low * lanes_exp2(log2f(high / low) * share);
}

/* The sine of a phase from -1 to 1, which is one whole cycle. Within -90 dB. */
static inline lanes lanes_sine(lanes phase)
{
	const lanes x2 = phase * phase;

	return phase * (1 - x2) * (3.1415211F - 2.0247733F * x2 + x2 * x2 * (0.5174913F - 0.0636914F * x2));
}

/* The share of a level that is left after step_s, if it falls to 1/e in decay_s. */
static inline lanes lanes_decay(lanes decay_s, float step_s)
{
	const lanes x = step_s / decay_s;

	return 1 / (1 + x * (1 + 0.5F * x));
}
