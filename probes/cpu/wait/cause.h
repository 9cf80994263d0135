/* Tells the kinds of wait apart, and all of them from having nothing to do. */
#pragma once

#include "probes/cpu/wait/sockets.h"

struct cause cause_of_call(struct sockets *sockets, const struct call *call);

/* Corrects a cause by the functions that led to the call: a lock and a parked worker can make the same one.
 */
void cause_refine(struct cause *cause, const struct call *call, const struct stack_frame *frames,
                  size_t n_frames);
