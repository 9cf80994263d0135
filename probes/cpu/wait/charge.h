/* Sends a thread's blocked time, as events and as stack samples. */
#pragma once

#include "probes/cpu/wait/tasks.h"
#include "probes/probe.h"

/* Charges the wait that the thread was last seen in, with time before until_ns. Span has the start_ns and
 * span_ns for the events. */
void charge_wait(struct probe *probe, struct events span, struct thread *thread, int64_t blocked_ns,
                 int64_t until_ns);

/* Sends the stack samples that have built up. Call it before the thread's cause or frames change. */
void charge_flush(struct probe *probe, struct thread *thread, int64_t now_ns);

/* Copies the frames that later charges go to. */
void charge_set_frames(struct thread *thread, const struct stack_frame *frames, size_t n_frames);
