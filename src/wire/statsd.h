/* StatsD lines, in the dialects that earshot-wire(7) lists. */
#pragma once

#include "wire/events.h"

enum { STATSD_PORT = 8125, STATSD_TAGS_MAX = 1024 };

/* Its texts are good until the visitor returns. */
struct statsd_sample {
	struct text name, value;
	/* "key=value,key=value,word" in every dialect, sorted; those that do not fit are left out */
	struct text tags;
	double number; /* the value; 0 for a set */
	enum unit unit;
	double count; /* the events that it stands for, which need not be whole */
	float quality;
	bool is_gauge;  /* statsd_gauges_apply() has the last word on its count and quality */
	bool is_change; /* of a gauge's level */
};

typedef void statsd_visitor(void *context, const struct statsd_sample *sample);

/* Visits the samples of every valid line. Returns how many lines were not valid. */
size_t statsd_decode(struct text datagram, statsd_visitor *visit, void *context);

/* As many of its tags as a detail has room for. */
struct text statsd_detail(const struct statsd_sample *sample);
