/* Stack samples as one piece of bytes that stands alone, as earshot-wire(7) describes it. Datagrams and
 * recordings hold the same packs. A sample's start_ns counts from the pack's own time, and it has no source.
 */
#pragma once

#include "wire/batch.h"
#include "wire/stack.h"

enum { STACK_PACK_MAX = UINT16_MAX, STACK_PACK_CAPACITY_MIN = 900 };

/* No sample is further from its pack's time, or weighs more. It is about three days. */
#define STACK_PACK_NS_MAX (INT64_C(1) << 48)

/* Equal stacks of a thread add up while they lie within this. */
#define STACK_MERGE_NS INT64_C(100000000)

struct stack_packer {
	size_t size, capacity;
	size_t n_slots;
	uint16_t slot[STACK_PACK_MAX / 2]; /* a record's position plus one */
	uint8_t bytes[STACK_PACK_MAX];
};

/* Makes it empty. */
void stack_packer_init(struct stack_packer *packer, size_t capacity);

/* Returns false, having added nothing, if there is no room. An empty pack takes any sample: the stack loses
 * frames from its middle until it fits, but never the one that stack_own_frame() gives. */
bool stack_packer_add(struct stack_packer *packer, const struct stack_sample *sample);

static inline struct text stack_packer_pack(const struct stack_packer *packer)
{
	return (struct text){ (const char *)packer->bytes, packer->size };
}

struct stack_unpacker {
	struct text pack;
	size_t at;        /* a record's position: 0, or a sample_at from before */
	size_t sample_at; /* where the latest sample lies */
	struct stack_frame frames[STACK_FRAMES_MAX];
};

static inline void stack_unpacker_init(struct stack_unpacker *unpacker, struct text pack, size_t at)
{
	unpacker->pack = pack;
	unpacker->at = at;
}

/* Returns 1, 0 at the end, or -EBADMSG. The sample borrows from the pack and the unpacker. */
int stack_unpacker_next(struct stack_unpacker *unpacker, struct stack_sample *sample);

/* Whether all of it can be read, and it has a sample. If so, end_ns is when the last is over. */
bool stack_pack_check(struct text pack, int64_t *end_ns);

/* Leaves the part of a sample that lies in a range, with that share of its weight. False if there is none. */
bool stack_sample_clip(struct stack_sample *sample, int64_t from_ns, int64_t to_ns);
