/* Stereo audio as Ogg Vorbis in base64, written as it comes. */
#pragma once

#include "base/problem.h"

#include <stdio.h>

enum { SOUND_RATE = 48000 };

struct sound;

/* These return 0 or -errno. A failed write shows in ferror(out). */
int sound_open(struct sound **sound, FILE *out, struct problem *problem);
int sound_write(struct sound *sound, const float *left, const float *right, size_t n_frames,
                struct problem *problem);

/* Writes what is left. Takes NULL too. */
void sound_close(struct sound *sound);
