/* A recording's header, and the chunks that its blocks travel in. */
#pragma once

#include "base/problem.h"
#include "score/recording/recording_block.h"

enum {
	RECORDING_VERSION = 2,
	RECORDING_HEADER_SIZE = 16,
	RECORDING_CHUNK_MAX = RECORDING_BLOCK_MAX + RECORDING_BLOCK_MAX / 64
};

void recording_header(uint8_t out[RECORDING_HEADER_SIZE]);

/* Compresses a block. number counts blocks from 0. Returns the chunk's size, or 0 without memory. */
size_t recording_chunk(uint8_t out[RECORDING_CHUNK_MAX], uint32_t number, const uint8_t *block, size_t size);

/* Whether what comes next from a file or a pipe starts as a recording does. Reads nothing from it. */
bool recording_is_next(int fd);

/* For whoever is about to replace path with something else. Returns -EEXIST if it is a recording, or 0. */
int recording_protect(const char *path, struct problem *problem);

/* Tells readers that the file is still being written, until fd is closed or the process dies. */
void recording_mark_in_progress(int fd);

struct recording_reader;

/* Borrows fd and name. Returns 0 or -errno. */
int recording_open(struct recording_reader **out, int fd, const char *name, struct problem *problem);
void recording_close(struct recording_reader *reader);

/* The next record in the file's order, as from recording_decoder_next(); RECORDING_NOTHING
 * at the end; or -errno if it cannot be read. What is damaged is passed over. */
int recording_next(struct recording_reader *reader, struct events *events, struct problem *problem);

/* From 1. Events that have the same serial have the same type, source and detail. This is the latest's. */
uint64_t recording_name_serial(const struct recording_reader *reader);

/* At the end: says what was missing, if anything. */
void recording_warn(const struct recording_reader *reader, struct problem *warning);
