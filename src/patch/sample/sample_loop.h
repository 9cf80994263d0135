/* Holding a sound still: a steady loop made of its loudest part, and that part's note. */
#pragma once

#include <stddef.h>

/* The loudest 20 ms or so. */
struct loudest {
	size_t frame; /* their middle */
	float power;
};

struct loudest sample_find_loudest(const float *frames, size_t n_frames);

/* Fills loop, which starts as zeros and whose length is a multiple of 1,024, to a power of 1. */
void sample_make_loop(float *loop, size_t length, const float *frames, size_t n_frames, size_t loudest_frame);

/* From 50 to 6,400 Hz. */
float sample_strongest_hz(const float *loop, size_t length, unsigned rate);
