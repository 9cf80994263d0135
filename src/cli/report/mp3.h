/* Stereo audio as MP3, at a constant bit rate: a browser can only guess where a time lies in any other. */
#pragma once

#include "cli/report/blocks.h"

#include <sndfile.h>

enum { MP3_RATE = 48000 };

/* Starts as zeros. */
struct mp3 {
	SNDFILE *file;
	FILE *scratch;
};

/* These return 0 or -errno. The bit rate is one of MP3's, from 32 to 320. */
int mp3_open(struct mp3 *mp3, int kbit_per_s, struct problem *problem);
int mp3_write(struct mp3 *mp3, const float *left, const float *right, size_t n_frames,
              struct problem *problem);

/* Ends it, cuts it into late blocks, and writes an array of their numbers. */
int mp3_store(struct mp3 *mp3, struct blocks *blocks, FILE *json, struct problem *problem);

void mp3_release(struct mp3 *mp3);
