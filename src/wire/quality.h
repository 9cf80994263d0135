/* Quality, and the two logarithmic scales that all probes share. */
#pragma once

#include <math.h>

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

/* 1 byte is 0, and 16 MiB is 1. */
static inline float quality_of_size(double bytes)
{
	return bytes > 0 ? quality_clamp((float)(log2(bytes) / 24)) : 0;
}
