/* Runs the collector inside a program that does not know of it.
 *
 * The thread has a table of descriptors to itself, so the program can neither see its socket nor take its
 * number. These all keep errno, and none is a cancellation point. In the child of a vfork() or a bare
 * clone(), which has no such thread, those that start, stop or wait for it do nothing. */
#pragma once

#include "net/address.h"

/* Once. The sender begins paused. */
void sender_init(const struct endpoint *to, const char *from, int flush_ms);

/* In the child of a fork(): becomes a new sender, paused. */
void sender_forget_parent(void);

/* Between these the process has no thread of ours, and events wait. Pauses may overlap. */
void sender_pause(void);
void sender_resume(void);

/* From now on the thread may be the last, and then runs exit(): it will need the program's descriptors. */
void sender_outlive_main(void);

/* Sends what is left, and a goodbye, and has libearshot do the same. Later events come from a new sender.
 * Async-signal-safe. */
void sender_finish(void);
