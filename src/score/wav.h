/* Writes 32-bit float WAV: the same bytes for the same audio, and RF64 past 4 GiB. */
#pragma once

#include "base/problem.h"

#include <stddef.h>

enum { WAV_CHANNELS_MAX = 8 };

struct wav;

/* Creates or empties path. All of these return 0 or -errno, and name the file in problem. */
int wav_open(struct wav **out, const char *path, unsigned sample_rate, unsigned n_channels,
             struct problem *problem);

/* The same for a file that is open for reading and writing. Owns fd, even if it fails. */
int wav_open_fd(struct wav **out, int fd, const char *name, unsigned sample_rate, unsigned n_channels,
                struct problem *problem);

/* Takes n_frames of each of its channels, from start. */
int wav_write(struct wav *wav, const float *const channel[], size_t start, size_t n_frames,
              struct problem *problem);

/* Completes the file, and frees wav even if that fails. wav may be NULL. */
int wav_close(struct wav *wav, struct problem *problem);
