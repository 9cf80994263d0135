/* The time that a process tree's threads spend off the processor.
 *
 * The scheduler's counters say how much there was: what a thread spent neither running nor queued, it spent
 * blocked. One look in each span says what for. Context-switch records would time each wait, but the program
 * would pay for every one, and they do not say what it was for. */
#pragma once

#include "probes/cpu/stack_reader.h"
#include "probes/cpu/wait/sockets.h"
#include "probes/cpu/wait/tasks.h"
#include "probes/probe.h"

/* Starts zeroed. */
struct waits {
	struct probe *probe;
	struct stack_reader *reader;
	pid_t root;
	struct tasks tasks;
	struct sockets sockets;
	struct events span;
	int64_t run_ns; /* the threads' CPU time so far, by the scheduler's count */
	int n_refusals;
};

void waits_start(struct waits *waits, struct probe *probe, struct stack_reader *reader, pid_t root);

/* Call it after each sampler_collect(). */
void waits_take_births(struct waits *waits, const struct sampler *sampler);

/* Call it as a span ends, once the reader has had the sampler's records. */
void waits_look(struct waits *waits, int64_t start_ns, uint32_t span_ns);

/* Sends what is left, and frees all. */
void waits_finish(struct waits *waits);
