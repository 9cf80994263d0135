/* When the control thread's changes are to be heard. All are [control], and times are monotonic. */
#pragma once

#include "server/play/live_engine.h"

/* How long before its time a change has to be made, to be heard on its frame. 0 while nothing plays. */
int64_t live_timing_lead_ns(const struct live_engine *live);

/* The engine's frame that leaves the ports at that time. */
int64_t live_timing_frame_at(const struct live_engine *live, int64_t ns);

/* Whether now is the time to make a change for the start of the next bar, which is then on *frame. */
bool live_timing_is_bar_near(const struct live_engine *live, int64_t now_ns, int64_t *frame);

/* Sends what has changed in the preset so far, and gives the changes to come that timing. */
void live_timing_set(struct live_engine *live, const struct preset *preset, struct live_timing timing);
