/* The output to a WAV file, at the pace of the clock. Stopping writes at once what is still to sound. */
#pragma once

#include "server/output/output.h"

/* Borrows the path. With none it only keeps time, for the tap. Returns 0 or -errno. */
int wav_output_start(struct output **out, struct live_engine *live, const struct preset *preset,
                     const char *path, struct problem *problem);
