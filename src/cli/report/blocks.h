/* A report's binary data. It waits in a nameless file, since the index that names it comes first in the page.
 */
#pragma once

#include "base/problem.h"
#include "base/text.h"

#include <sys/types.h>

/* Early blocks are those that the page needs before it shows anything. */
enum block_place { BLOCK_LEFT_OUT, BLOCK_EARLY, BLOCK_LATE };

/* Starts as zeros. */
struct blocks {
	FILE *file;
	size_t length, capacity;
	struct stored_block {
		off_t offset;
		size_t size;
		enum block_place place;
	} * block;
};

void blocks_release(struct blocks *blocks);

/* These two return the block's number, or -errno. The second compresses with zlib. */
int blocks_add(struct blocks *blocks, struct text bytes, enum block_place place, struct problem *problem);
int blocks_deflate(struct blocks *blocks, struct text bytes, enum block_place place, struct problem *problem);

/* Each as an inert element with the id "block-NUMBER", in base64 and then a full stop, which shows that it is
 * whole. Returns 0 or -errno. A failed write shows in ferror(out). */
int blocks_write(struct blocks *blocks, enum block_place place, FILE *out, struct problem *problem);

/* Says that the report ran out of memory. Returns -ENOMEM. */
int report_lacks_memory(struct problem *problem);
