/* Filters and resonators. Each has a state, kept in the bank, and a tuning, made anew for each block.
 * They stay stable however fast they are retuned. */
#pragma once

#include "dsp/curves.h"

/* tan(pi hz / sample rate), with hz held below the Nyquist frequency. */
static inline lanes filter_warp(lanes hz, float frame_s)
{
	const lanes phase = lanes_min(hz * frame_s, lanes_of(0.45F));

	return lanes_sine(phase) / lanes_sine(0.5F - phase);
}

/* Two poles, for a continuous signal: a state-variable filter with trapezoidal integrators. */
struct filter {
	lanes band, low;
};

struct filter_tuning {
	lanes half_damping, band_kept, turn, pull;
};

struct filtered {
	lanes low, band, high; /* band has a gain of 1 at its centre */
};

/* q is 0.7 for a plain slope; above that, it is the centre frequency over the bandwidth. */
static inline struct filter_tuning filter_tune(lanes hz, lanes q, float frame_s)
{
	const lanes warp = filter_warp(hz, frame_s);
	const lanes damping = 1 / q;
	const lanes a1 = 1 / (1 + warp * (warp + damping));

	return (struct filter_tuning){ 0.5F * damping, 2 * a1 - 1, 2 * warp * a1, 2 * warp * warp * a1 };
}

/* The outputs are the means of the old state and the new, so that the next frame need not wait for them. */
static inline struct filtered filter_next(struct filter *filter, const struct filter_tuning *tuning, lanes in)
{
	const struct filter old = *filter;
	const lanes rest = in - old.low;

	filter->band = tuning->band_kept * old.band + tuning->turn * rest;
	filter->low = (old.low + tuning->turn * old.band) + tuning->pull * rest;

	const lanes band = tuning->half_damping * (old.band + filter->band);
	const lanes low = 0.5F * (old.low + filter->low);

	return (struct filtered){ low, band, in - band - low };
}

/* One mode of a struck thing: a sine that dies away. A blow of 1 makes it ring at a peak of 1, at any sample
 * rate. Blows add up, and a dense train of them leaves an offset, so high-pass what is struck often. */
struct resonator {
	lanes real, imaginary;
};

struct resonator_tuning {
	lanes cosine, sine;
};

/* It falls to 1/e in decay_s, and by 60 dB in seven times that. */
static inline struct resonator_tuning resonator_tune(lanes hz, lanes decay_s, float frame_s)
{
	const lanes warp = filter_warp(hz, frame_s);
	const lanes scale = lanes_decay(decay_s, frame_s) / (1 + warp * warp);

	return (struct resonator_tuning){ scale * (1 - warp * warp), scale * 2 * warp };
}

static inline lanes resonator_next(struct resonator *resonator, const struct resonator_tuning *tuning,
                                   lanes blow)
{
	const lanes real = resonator->real + blow;

	resonator->real = real * tuning->cosine - resonator->imaginary * tuning->sine;
	resonator->imaginary = real * tuning->sine + resonator->imaginary * tuning->cosine;
	return resonator->imaginary;
}
