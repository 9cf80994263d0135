/* Makes blocks smaller, by turning each cog's events in a window of time into a few runs. */
#pragma once

#include "score/memory/memory_block.h"

/* Writes what the blocks, which are not compressed, hold. Gaps and goodbyes stay as they are. window_ns is at
 * most four seconds. Returns 0, or -ENOMEM having left some out. */
int coarsen(const struct memory_blocks *blocks, int64_t window_ns, struct memory_writer *writer);
