#include "score/memory/memory_block.h"

#include "base/macros.h"

#include <stdlib.h>
#include <zlib.h>

void memory_block_release(struct memory_block *block)
{
	if (!--block->n_users)
		free(block);
}

void memory_blocks_init(struct memory_blocks *blocks)
{
	STAILQ_INIT(&blocks->list);
	blocks->size = 0;
}

void memory_blocks_release(struct memory_blocks *blocks)
{
	while (!STAILQ_EMPTY(&blocks->list))
		memory_block_release(memory_blocks_take(blocks));
}

void memory_blocks_add(struct memory_blocks *blocks, struct memory_block *block)
{
	STAILQ_INSERT_TAIL(&blocks->list, block, link);
	blocks->size += sizeof(*block) + block->size;
}

void memory_blocks_move(struct memory_blocks *to, struct memory_blocks *from)
{
	STAILQ_CONCAT(&to->list, &from->list);
	to->size += from->size;
	from->size = 0;
}

struct memory_block *memory_blocks_take(struct memory_blocks *blocks)
{
	struct memory_block *block = STAILQ_FIRST(&blocks->list);

	STAILQ_REMOVE_HEAD(&blocks->list, link);
	blocks->size -= sizeof(*block) + block->size;
	return block;
}

static struct memory_block *new_block(const uint8_t *bytes, size_t size, int64_t first_end_ns, int64_t to_ns,
                                      bool compresses)
{
	struct memory_block *block = malloc(sizeof(*block) + MEMORY_BLOCK_HEAD_SIZE + size);
	uLongf stored_size = size - 1;

	if (!block)
		return NULL;
	if (!compresses || compress2(block->bytes + MEMORY_BLOCK_HEAD_SIZE, &stored_size, bytes, size,
	                             Z_BEST_SPEED) != Z_OK) {
		stored_size = size;
		memcpy(block->bytes + MEMORY_BLOCK_HEAD_SIZE, bytes, size);
	}
	bincode_write_u32(bincode_write_u32(block->bytes, (uint32_t)stored_size), (uint32_t)size);
	block->n_users = 1;
	block->first_end_ns = first_end_ns;
	block->to_ns = to_ns;
	block->size = MEMORY_BLOCK_HEAD_SIZE + stored_size;

	struct memory_block *smaller =
		stored_size < size ? realloc(block, sizeof(*block) + block->size) : NULL;

	return smaller ? smaller : block;
}

void memory_blocks_add_compressed(struct memory_blocks *blocks, struct memory_block *block)
{
	struct memory_block *copy =
		new_block(block->bytes + MEMORY_BLOCK_HEAD_SIZE, block->size - MEMORY_BLOCK_HEAD_SIZE,
	                  block->first_end_ns, block->to_ns, true);

	memory_blocks_add(blocks, copy ? copy : block);
	if (copy)
		memory_block_release(block);
}

void memory_writer_seal(struct memory_writer *writer)
{
	if (!writer->encoder.size)
		return;

	struct memory_block *block = new_block(writer->encoder.bytes, writer->encoder.size,
	                                       writer->first_end_ns, writer->to_ns, writer->compresses);

	if (block)
		memory_blocks_add(writer->out, block);
	else
		writer->lost_ns = MAX(writer->lost_ns, writer->to_ns);
	recording_encoder_clear(&writer->encoder);
	writer->first_end_ns = writer->to_ns = 0;
}
