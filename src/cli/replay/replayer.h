/* Sends events to a server when their time comes, as one probe for each source would. */
#pragma once

#include "lib/outlet.h"
#include "wire/events.h"

struct replayer;

/* Time 0 is now. Borrows the outlet. NULL without memory. */
struct replayer *replayer_new(struct outlet *outlet, const volatile sig_atomic_t *is_stopping);

/* Says goodbye for each source. */
void replayer_free(struct replayer *replayer);

/* Events come in order of time. These wait, and return 0, -ENOMEM, or -EINTR once *is_stopping is set. */
int replayer_add(struct replayer *replayer, const struct events *events);
int replayer_wait(struct replayer *replayer, int64_t until_ns);
