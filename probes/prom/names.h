/* What Prometheus's naming conventions say about a metric: its unit, its type and its detail. */
#pragma once

#include "probes/prom/exposition.h"
#include "wire/batch.h"
#include "wire/events.h"

struct metric_unit {
	enum unit unit;
	double scale;       /* to seconds, bytes or a share of 1 */
	size_t word_length; /* of the ending that says so, such as "_seconds" */
};

/* By the last word of the name, "_total" aside. */
struct metric_unit metric_unit_of(struct text metric);

/* A value without a unit takes the scale of sizes. */
float metric_quality(struct metric_unit unit, double value);

/* http_requests_total{code="503"} is http.requests.5xx. A counter of time or bytes ends in what one of its
 * events is: node_cpu_seconds_total is node.cpu.ms. The result lies in out. */
struct text metric_type(const struct sample *sample, char out[WIRE_TEXT_MAX]);

/* Such as "method=GET path=/cart". The result lies in out. */
struct text metric_detail(const struct sample *sample, char out[DETAIL_MAX]);

/* Whether it counts time spent doing nothing. */
bool metric_is_idle_time(const struct sample *sample);
