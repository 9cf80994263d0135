/* What a sender sent, decoded and kept for a test to look through. */
#pragma once

#include "wire/batch.h"

enum { HEARD_RUNS_MAX = 65536 };

struct heard_run {
	struct wire_batch batch;
	struct wire_run run;
};

struct heard {
	uint8_t bytes[8 << 20];
	size_t n_bytes, largest_datagram;
	struct heard_run runs[HEARD_RUNS_MAX];
	size_t n_runs, n_datagrams, n_goodbyes;
	size_t n_faults; /* datagrams that were invalid, out of sequence, or too much to keep */
};

extern struct heard heard;

struct heard_total {
	uint64_t count, n_ticks;
	double mean;
	float peak;
	unsigned units; /* a bit for each that a run had */
};

void heard_forget(void);

/* Asserts nothing, so that any one thread may call it. */
void heard_add(const uint8_t *datagram, size_t size);

/* Adds the whole of a file that a stream outlet has written. */
void heard_add_stream(int fd);

struct heard_total heard_total(const char *type);
struct heard_total heard_total_of_detail(const char *type, const char *detail); /* NULL for any */
int64_t heard_tick_ns(const struct heard_run *entry, size_t index);
