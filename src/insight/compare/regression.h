/* Which findings are for the worse, and by enough to fail a run. */
#pragma once

#include "insight/compare/findings.h"

struct gate {
	double doublings;
	double request_rate;      /* before */
	double traffic_doublings; /* by how much the requests grew, which errors may too */
	const struct tally *work; /* what stands for throughput if there are no requests, or NULL */
};

/* share is 0.2 for 20%. */
struct gate regression_gate(double share, const struct setting *setting);

/* Slower, larger, more errors or lost throughput. Never one of the kernel's counters. */
bool regression_fails(const struct gate *gate, const struct finding *finding);
