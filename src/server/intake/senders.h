/* The processes that batches have lately come from, in bounded memory. */
#pragma once

#include "server/intake/sender_clock.h"
#include "wire/sequence.h"

enum { SENDERS_MAX = 32768 };

struct sender {
	struct sequence sequence;
	struct sender_clock clock;
};

struct senders;

/* The seed keeps a sender from choosing identities that collide. NULL without memory. */
struct senders *senders_new(uint64_t seed);
void senders_free(struct senders *senders);

/* A new one starts as zeros. When all places are taken it gets that of a sender which was heard only once,
 * else that of the longest idle. */
struct sender *senders_find(struct senders *senders, uint64_t id);
