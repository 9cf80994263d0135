/* Plays the live engine into a WAV file, at the pace of the clock. */
#pragma once

#include "server/play/live_engine.h"

enum { WAV_OUTPUT_RATE = 48000 };

struct wav_output;

/* Opens the live engine. These return 0 or -errno. */
int wav_output_start(struct wav_output **out, struct live_engine *live, const struct preset *preset,
                     const char *path, struct problem *problem);

/* [control] Whether writing has failed. Stopping says why. */
bool wav_output_has_failed(const struct wav_output *output);

/* Writes what is still to sound, without waiting for its time. output may be NULL. */
int wav_output_stop(struct wav_output *output, struct problem *problem);
