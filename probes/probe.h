/* The probes' shared main(): --server, --source, --help, signals, batching and heartbeats.
 *
 * A probe defines probe_kind. Its run() hands over events and calls probe_wait(), all on one thread. Times
 * are those of clock_now_ns(). Types and notes are copied, and shortened to their limit. */
#pragma once

#include "base/clock.h"
#include "base/options.h"
#include "base/report.h"
#include "wire/events.h"
#include "wire/stack.h"

#include <poll.h>

#define PROBE_FOREVER INT64_MAX

struct probe;

struct probe_kind {
	struct usage usage; /* with the probe's own options only */
	/* Called for each of those options, with its index. May be NULL if there are none. */
	void (*take_option)(const struct options *options, int index);
	/* Called once, after the options. NULL refuses any operand. */
	void (*take_operands)(const struct options *options);
	/* Called next: the PROGRAM of the default source, HOST/PROGRAM. NULL, or a NULL result, means the
	 * probe's own name. */
	const char *(*program)(void);
	/* Returns the exit status. What is left is then sent, with a goodbye. */
	int (*run)(struct probe *probe);
};

extern const struct probe_kind probe_kind;

/* Call it once watching, for whoever waits on --ready-fd. */
void probe_ready(struct probe *probe);

/* The same, with a text before the newline. Returns whether anybody was waiting. */
bool probe_ready_with(struct probe *probe, const char *text);

/* One event that has happened. Here and in probe_count(), a detail's ids are folded, and all but the busiest
 * 64 details of a type become "other". */
void probe_event(struct probe *probe, const struct single_event *event);

/* The same, without a unit or a detail. */
void probe_tick(struct probe *probe, struct text type, int64_t time_ns, float quality, struct text note);

/* Events that were counted rather than timed. Give every run of one sampling interval the same start_ns and
 * span_ns, as soon as it ends, and they travel together. Ignores events->source, and a count of 0. */
void probe_count(struct probe *probe, const struct events *events);

/* Where a thread's time went. It is copied, and sent within about a second. Equal stacks of a thread add up
 * over a tenth of a second. Ignores sample->source, and a weight of 0. */
void probe_stack(struct probe *probe, const struct stack_sample *sample);

/* For a probe that learns of a whole interval's ticks at once: those that follow travel in this span,
 * together with any runs that have the same. */
void probe_begin_span(struct probe *probe, int64_t start_ns, uint32_t span_ns);

/* Sends what falls due while it sleeps until until_ns, or until one of fds (which may be NULL) is ready, as
 * poll() would. Returns false when it is time to stop: on SIGINT, SIGTERM or SIGHUP, or when the reader of
 * "--server -" has gone. */
bool probe_wait(struct probe *probe, int64_t until_ns, struct pollfd *fds, size_t n_fds);

/* For a probe that has senders of its own: the outlet that they share, and whether --omit names a type. */
struct outlet *probe_outlet(struct probe *probe);
bool probe_omits(const struct probe *probe, struct text type);

/* Where the batches go, or NULL if to standard output. */
const struct endpoint *probe_server(const struct probe *probe);

/* What --source says, or else HOST/PROGRAM. */
const char *probe_source(const struct probe *probe);

/* How many datagrams have left this host since the last call, for a probe that must not hear itself. */
uint32_t probe_take_remote_datagrams(struct probe *probe);

/* When the span being gathered will be sent, or 0 if there is none. A probe that learns of events after the
 * fact can wait until just then: it has its turn to hand them over before the span goes. */
int64_t probe_span_end(const struct probe *probe);
