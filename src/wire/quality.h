/* Quality, and the two logarithmic scales that all probes share. */
#pragma once

#include <math.h>

/* What a cog's quality measures. The numbers travel in datagrams and recordings. */
enum unit { UNIT_NONE, UNIT_DURATION, UNIT_SIZE, UNIT_SHARE, N_UNITS };

/* NaN becomes 0. */
static inline float quality_clamp(float quality)
{
	return quality > 0 ? (quality < 1 ? quality : 1) : 0;
}

/* 1 microsecond is 0, and 10 seconds is 1. */
static inline float quality_of_duration(double seconds)
{
	return seconds > 0 ? quality_clamp((float)((log10(seconds) + 6) / 7)) : 0;
}

/* For a duration that was written in steps of resolution_s. A 0 only says "less than a step", so it reads as
 * one step, of at most a millisecond: 0.000 s beside 0.001 s is no thousandfold change. */
static inline float quality_of_rounded_duration(double seconds, double resolution_s)
{
	return quality_of_duration(seconds > 0 ? seconds : fmin(resolution_s, 1e-3));
}

/* 1 byte is 0, and 16 MiB is 1. */
static inline float quality_of_size(double bytes)
{
	return bytes > 0 ? quality_clamp((float)(log2(bytes) / 24)) : 0;
}

/* In seconds, in bytes, or as it is. */
static inline double quality_in_unit(double quality, enum unit unit)
{
	if (unit == UNIT_DURATION)
		return pow(10, 7 * quality - 6);
	return unit == UNIT_SIZE ? exp2(24 * quality) : quality;
}
