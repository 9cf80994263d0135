/* The output to a WAV file, at the pace of the clock. Stopping writes at once what is still to sound. */
#pragma once

#include "server/output/output.h"

/* Borrows the path. With none it only keeps time, for the tap. If it may lag, it writes 50 ms at a time,
 * which costs less. Returns 0 or -errno. */
int wav_output_start(struct output **out, struct live_engine *live, const struct preset *preset,
                     const char *path, bool may_lag, struct problem *problem);
