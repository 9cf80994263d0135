/* Making a struct sample, and sharing it between presets and the engine. None of this is for the callback. */
#pragma once

#include "base/problem.h"
#include "dsp/sample.h"

#include <stddef.h>

/* From finite frames of one channel, which it overwrites. Takes out offset and the silence at either end, and
 * sets the level. Returns 0 and a sample that the caller holds, or -errno. */
int sample_new(const struct sample **out, float *frames, size_t n_frames, unsigned rate, const char *path,
               struct problem *problem);

/* The last release frees it. Both take NULL. sample_hold() returns its argument. */
const struct sample *sample_hold(const struct sample *sample);
void sample_release(const struct sample *sample);

/* As given to sample_new(). That of a preset's sample is absolute. */
const char *sample_path(const struct sample *sample);
