/* What the shared main() does with a probe, beyond what the probe itself may. */
#pragma once

#include "lib/stack_batcher.h"
#include "probes/probe.h"

struct probe {
	struct outlet outlet;
	struct batcher batcher;
	int64_t start_ns, end_ns; /* of the span being gathered, or else of the last one */
	int64_t last_event_ns;
	struct stack_batcher *stacks; /* NULL until there are any */
	int64_t stacks_due_ns;
	int64_t lag_ns;        /* from the end of the latest batch's span until it was sent */
	uint32_t sent_span_ns; /* that span's length */
	const char *omitted;   /* types, with commas between them; or NULL */
	int ready_fd;          /* or -1 */
	uint32_t taken_sequence;
	bool is_gathering;
	bool has_news; /* events since the last wait */
	bool has_warned, has_told_refusal;
};

/* Makes SIGINT, SIGTERM and SIGHUP set probe_is_stopping. */
void probe_catch_signals(void);
extern volatile sig_atomic_t probe_is_stopping;

/* Sends what is left and a goodbye, and frees the batcher. Returns status, or EXIT_FAILED if that failed. */
int probe_finish(struct probe *probe, int status);
