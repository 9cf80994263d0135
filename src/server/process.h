/* The process callback's work, whoever calls it. */
#pragma once

#include "server/stage.h"

/* [process] Makes the next period, having woken at now_ns. A cue sounds one period after its time. */
void process_period(struct stage *stage, int64_t now_ns, size_t n_frames,
                    const struct mixer_outputs *outputs);
