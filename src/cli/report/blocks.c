#include "cli/report/blocks.h"

#include "base/macros.h"
#include "base/scratch.h"

#include <errno.h>
#include <libwebsockets.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

/* The default level takes three times as long, to save a twentieth. */
enum { ZLIB_LEVEL = 2, BASE64_GROUPS = 4096 };

int report_lacks_memory(struct problem *problem)
{
	return problem_set(problem, -ENOMEM, "no memory for the report");
}

static int fail(int error, struct problem *problem)
{
	return scratch_fail("keep the report's data", error, problem);
}

void blocks_release(struct blocks *blocks)
{
	if (blocks->file)
		fclose(blocks->file);
	free(blocks->block);
}

static int make_room(struct blocks *blocks, struct problem *problem)
{
	if (!blocks->file) {
		const int fd = scratch_open();

		if (fd < 0)
			return fail(fd, problem);
		blocks->file = fdopen(fd, "w+");
		if (!blocks->file) {
			close(fd);
			return report_lacks_memory(problem);
		}
	}
	if (blocks->length < blocks->capacity)
		return 0;

	const size_t capacity = 2 * blocks->capacity + 64;
	struct stored_block *grown = reallocarray(blocks->block, capacity, sizeof(*grown));

	if (!grown)
		return report_lacks_memory(problem);
	blocks->block = grown;
	blocks->capacity = capacity;
	return 0;
}

int blocks_add(struct blocks *blocks, struct text bytes, enum block_place place, struct problem *problem)
{
	const int error = make_room(blocks, problem);

	if (error)
		return error;
	blocks->block[blocks->length] = (struct stored_block){ ftello(blocks->file), bytes.length, place };
	if (fwrite(bytes.bytes, 1, bytes.length, blocks->file) != bytes.length || fflush(blocks->file))
		return fail(-errno, problem);
	return (int)blocks->length++;
}

int blocks_deflate(struct blocks *blocks, struct text bytes, enum block_place place, struct problem *problem)
{
	uLongf size = compressBound(bytes.length);
	char *packed = malloc(size);
	int result;

	if (packed &&
	    compress2((Bytef *)packed, &size, (const Bytef *)bytes.bytes, bytes.length, ZLIB_LEVEL) == Z_OK)
		result = blocks_add(blocks, (struct text){ packed, size }, place, problem);
	else
		result = report_lacks_memory(problem);
	free(packed);
	return result;
}

static int write_base64(FILE *file, const struct stored_block *block, FILE *out)
{
	char bytes[3 * BASE64_GROUPS];
	char digits[4 * BASE64_GROUPS + 8];

	for (size_t done = 0; done < block->size; done += sizeof(bytes)) {
		const size_t size = MIN(block->size - done, sizeof(bytes));

		if (pread(fileno(file), bytes, size, block->offset + (off_t)done) != (ssize_t)size)
			return -EIO;
		lws_b64_encode_string(bytes, (int)size, digits, sizeof(digits));
		fputs(digits, out);
	}
	return 0;
}

int blocks_write(struct blocks *blocks, enum block_place place, FILE *out, struct problem *problem)
{
	for (size_t i = 0; i < blocks->length && !ferror(out); i++) {
		if (blocks->block[i].place != place)
			continue;
		fprintf(out, "<script type=\"text/plain\" id=\"block-%zu\">", i);

		const int error = write_base64(blocks->file, &blocks->block[i], out);

		if (error)
			return fail(error, problem);
		fputs(".</script>\n", out);
	}
	return 0;
}
