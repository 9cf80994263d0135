/* The output to JACK. It outlives the JACK server, and reconnects when that comes back. */
#pragma once

#include "server/output/output.h"

struct jack_settings {
	const char *name; /* exactly this; NULL for "earshot", with a suffix if that is taken */
	bool connects;    /* to the speakers */
};

/* delay_ns is part of the latency that it reports. Returns 0, -ENODEV without a server, or another -errno. */
int jack_output_start(struct output **out, struct live_engine *live, const struct preset *preset,
                      const struct jack_settings *settings, int64_t delay_ns, struct problem *problem);
