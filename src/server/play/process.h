/* The process callback's work, whoever calls it. */
#pragma once

#include "server/play/live_engine.h"

/* [process] Makes the next period, having woken at now_ns. A cue sounds one period after its time. */
void process_period(struct live_engine *live, int64_t now_ns, size_t n_frames,
                    const struct mixer_outputs *outputs);
