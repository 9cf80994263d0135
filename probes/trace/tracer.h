/* Loads the kernel's half, attaches it, and maps the memory that it counts in. It all ends with the process.
 */
#pragma once

#include "probes/trace/shared.h"

#include <stddef.h>
#include <sys/types.h>

struct tracer {
	struct trace_shared *shared;
	struct trace_totals *totals;   /* at cpu * N_TRACE_TYPES + type */
	struct trace_targets *targets; /* at cpu * N_DESCRIBED_TYPES + trace_described_index() */
	size_t n_cpus;
	struct bpf_object *object;
	struct bpf_link *links[16];
	size_t n_links;
	int scan_fd;
};

/* root is 0 for every process. Returns an exit status, having reported a failure and its remedy. */
int tracer_open(struct tracer *tracer, pid_t root);
void tracer_close(struct tracer *tracer);

/* Counts the calls that are still blocked, and sets shared->scan_end_ns. Returns 0 or -errno. */
int tracer_scan(const struct tracer *tracer);
