/* The output to JACK. It outlives the JACK server, and reconnects when that comes back. Its calls to
 * JACK run on a worker, so that a frozen server cannot stop the control thread. */
#pragma once

#include "server/output/output.h"

struct jack_settings {
	const char *name; /* exactly this; NULL for "earshot", with a suffix if that is taken */
	bool connects;    /* to the speakers */
};

/* delay_ns is part of the latency that it reports. A signal cuts short the wait for a slow server. Returns 0,
 * -ENODEV without a server, or another -errno. If it has set *out, that is to be stopped even after an error.
 */
int jack_output_start(struct output **out, struct live_engine *live, const struct preset *preset,
                      const struct jack_settings *settings, int64_t delay_ns, int signal_fd,
                      struct problem *problem);
