/* The two ways that packets reach the probe, each at its own time. */
#pragma once

#include "probes/net/own.h"
#include "probes/net/traffic.h"
#include "probes/probe.h"

struct feed {
	struct probe *probe;
	const char *filter;
	int64_t time_ns; /* of the packet being taken, on our clock */
	struct own own;
	struct traffic traffic;
};

/* Both return the exit status. A path of "-" is standard input. */
int feed_live(struct feed *feed, const char *interface);
int feed_replay(struct feed *feed, const char *path);
