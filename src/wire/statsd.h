/* StatsD and DogStatsD lines. Everything decoded borrows from the datagram. */
#pragma once

#include "base/text.h"

enum { STATSD_PORT = 8125 };

struct statsd_sample {
	struct text name, value;
	const char *unit; /* of the value: " ms" or "" */
	double count;     /* the events that it stands for, which need not be whole */
	float quality;
};

typedef void statsd_visitor(void *context, const struct statsd_sample *sample);

/* Visits the samples of every valid line. Returns how many lines were not valid. */
size_t statsd_decode(struct text datagram, statsd_visitor *visit, void *context);
