/* Cuts a run in two, since one span holds only about four seconds. */
#pragma once

#include "wire/events.h"

#define RUN_SPLIT_PIECE_NS UINT32_MAX

/* Takes the first head_ns away from a run that lasts span_ns, and returns them, with head_ns as their span
 * if it fits. No event is lost. The peak and its note go to either part, by chance. */
struct events run_split_head(struct events *run, int64_t head_ns, int64_t span_ns, uint64_t *random);
