/* The processes that batches have lately come from, in bounded memory. */
#pragma once

#include "server/intake/sender_clock.h"
#include "server/intake/sender_delay.h"
#include "wire/sequence.h"

enum { SENDERS_MAX = 32768 };

struct sender {
	struct sequence sequence;
	struct sender_clock clock;
	struct sender_delay delay;
};

struct delay_range {
	int64_t least_ns, most_ns;
};

/* Returns when the start of a batch that is read at now_ns is due to sound, which may have passed. */
int64_t sender_place(struct sender *sender, const struct batch_timing *batch, struct delay_range range,
                     int64_t now_ns);

struct senders;

/* The seed keeps a sender from choosing identities that collide. NULL without memory. */
struct senders *senders_new(uint64_t seed);
void senders_free(struct senders *senders);

/* A new one starts as zeros. When all places are taken it gets that of a sender which was heard only once,
 * else that of the longest idle. */
struct sender *senders_find(struct senders *senders, uint64_t id);
