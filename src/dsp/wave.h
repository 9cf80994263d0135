/* Oscillators that do not alias, and noise. An oscillator's state is its phase, which runs from -1 to 1. */
#pragma once

#include "dsp/curves.h"

/* How far a phase moves in a frame. */
static inline lanes wave_step(lanes hz, float frame_s)
{
	return lanes_min(hz * (2 * frame_s), lanes_of(0.9F));
}

static inline lanes wave_advance(lanes *phase, lanes step)
{
	const lanes next = *phase + step;

	*phase = next - lanes_where(next >= 1, lanes_of(2));
	return *phase;
}

/* A wave's richness is the ratio of each partial to the one before: 0 is a sine and 0.8 a reed. This holds
 * it down so that partials spacing_hz apart have fallen by 70 dB at 24 kHz. */
static inline lanes wave_limit_richness(lanes richness, lanes spacing_hz)
{
	return lanes_min(richness, lanes_exp2(spacing_hz * (-1.0F / 2000)));
}

/* What to multiply either wave below by, for the power of a sine whatever its richness. */
static inline lanes wave_level(lanes richness)
{
	return lanes_sqrt(1 - richness * richness);
}

/* Every harmonic, as from an open or conical pipe: their geometric series, summed in closed form. */
static inline lanes wave_full(lanes phase, lanes richness)
{
	const lanes half = lanes_sine(0.5F * phase);

	return lanes_sine(phase) / ((1 - richness) * (1 - richness) + 4 * richness * half * half);
}

/* Odd harmonics only, as from a cylinder closed by a reed. They are twice the fundamental apart. */
static inline lanes wave_hollow(lanes phase, lanes richness)
{
	const lanes sine = lanes_sine(phase);

	return (1 + richness) * sine / ((1 - richness) * (1 - richness) + 4 * richness * sine * sine);
}

/* A sawtooth with its edge rounded over two frames. Low-pass it. per_step is 1 / step. */
static inline lanes wave_saw(lanes phase, lanes per_step)
{
	const lanes near_edge = 1 - (1 - lanes_abs(phase)) * per_step;

	return phase - phase * lanes_where(near_edge > 0, near_edge * near_edge);
}

/* What to multiply wave_noise() by, for a power of 1 through a band-pass filter at any sample rate. */
static inline lanes wave_noise_level(lanes bandwidth_hz, float frame_s)
{
	return lanes_sqrt(12 / (0.5F * DSP_TAU * frame_s * bandwidth_hz));
}

static inline lanes wave_noise(lanes_bits *noise)
{
	return lanes_random(noise) - 0.5F;
}
