/* Gathers one sender's stack samples, and cuts them into datagrams. It reads no clock. */
#pragma once

#include "lib/batcher.h"
#include "wire/stack_pack.h"

/* Starts as zeros. */
struct stack_batcher {
	int64_t zero_ns; /* the time of the gathered pack */
	struct stack_packer gathered, sending;
};

/* Returns false if what has been gathered must be sent first. */
bool stack_batcher_add(struct stack_batcher *stacks, const struct stack_sample *sample);

/* Sends what has been gathered, in batches that have this span and no runs. */
void stack_batcher_send(struct stack_batcher *stacks, struct batcher *batcher, int64_t start_ns,
                        uint32_t span_ns);
