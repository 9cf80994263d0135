/* The blocks of a server's memory: those of a recording, each after its stored and its true size. They differ
 * if it is compressed. A block never changes once it is sealed. */
#pragma once

#include "score/recording/recording_block.h"

#include <sys/queue.h>

enum { MEMORY_BLOCK_HEAD_SIZE = 8 };

struct memory_block {
	STAILQ_ENTRY(memory_block) link;
	size_t n_users;
	int64_t first_end_ns, to_ns; /* no record is over before the one, or after the other */
	size_t size;
	uint8_t bytes[];
};

void memory_block_release(struct memory_block *block);

struct memory_blocks {
	STAILQ_HEAD(, memory_block) list;
	size_t size;
};

void memory_blocks_init(struct memory_blocks *blocks);
void memory_blocks_release(struct memory_blocks *blocks);
void memory_blocks_add(struct memory_blocks *blocks, struct memory_block *block);
/* Takes over a block that is not compressed, and adds a compressed copy if it can. */
void memory_blocks_add_compressed(struct memory_blocks *blocks, struct memory_block *block);
void memory_blocks_move(struct memory_blocks *to, struct memory_blocks *from);

/* Removes the first, which must be there, and hands it over. */
struct memory_block *memory_blocks_take(struct memory_blocks *blocks);

struct memory_writer {
	struct memory_blocks *out;
	bool compresses;
	int64_t first_end_ns, to_ns; /* of the open block */
	int64_t lost_ns;             /* the end of the latest block that there was no memory for, or 0 */
	struct recording_encoder encoder;
};

void memory_writer_seal(struct memory_writer *writer);

/* Call it after adding to the encoder, with the time when that record is over. */
static inline void memory_writer_wrote(struct memory_writer *writer, int64_t end_ns)
{
	if (!writer->first_end_ns || end_ns < writer->first_end_ns)
		writer->first_end_ns = end_ns > 0 ? end_ns : 1;
	writer->to_ns = end_ns > writer->to_ns ? end_ns : writer->to_ns;
	if (recording_encoder_is_full(&writer->encoder))
		memory_writer_seal(writer);
}
