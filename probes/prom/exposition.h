/* Reads Prometheus's text format and OpenMetrics, a sample at a time. It copies and allocates nothing. */
#pragma once

#include "base/problem.h"
#include "base/text.h"

enum { SAMPLE_LABELS_MAX = 64 };

/* METRIC_OTHER is what is neither a count nor a level: info, a summary's quantile, a time of creation. */
enum metric_kind {
	METRIC_UNTYPED,
	METRIC_COUNTER,
	METRIC_GAUGE,
	METRIC_HISTOGRAM,
	METRIC_SUMMARY,
	METRIC_OTHER,
};

enum sample_part { PART_VALUE, PART_BUCKET, PART_SUM, PART_COUNT };

struct label {
	struct text name, value; /* the value keeps its backslashes */
};

struct sample {
	struct text series; /* the name and labels, as they were written */
	struct text metric; /* the name, without _bucket, _sum or _count where that is the part */
	enum metric_kind kind;
	enum sample_part part;
	double value; /* may be NaN or infinite */
	double bound; /* a bucket's "le", which is not among its labels */
	size_t n_labels;
	struct label labels[SAMPLE_LABELS_MAX];
};

struct exposition {
	struct text rest;
	size_t line_number;
	struct text family; /* from the latest TYPE line */
	enum metric_kind family_kind;
};

void exposition_init(struct exposition *exposition, struct text page);

/* Returns 1 for a sample, 0 at the end, or -EINVAL for a bad line, after which reading may go on. */
int exposition_next(struct exposition *exposition, struct sample *sample, struct problem *problem);

/* Reads the name and labels at the start of *line, and moves past them. Returns NULL, or what is wrong. */
const char *exposition_read_series(struct text *line, struct sample *sample);
