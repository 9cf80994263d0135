/* A recording's header, and the frames that its blocks travel in. */
#pragma once

#include "base/problem.h"
#include "score/take_block.h"

enum { TAKE_VERSION = 1, TAKE_HEADER_SIZE = 16, TAKE_FRAME_MAX = TAKE_BLOCK_MAX + TAKE_BLOCK_MAX / 64 };

void take_header(uint8_t out[TAKE_HEADER_SIZE]);

/* Compresses a block. number counts blocks from 0. Returns the frame's size, or 0 without memory. */
size_t take_frame(uint8_t out[TAKE_FRAME_MAX], uint32_t number, const uint8_t *block, size_t size);

/* Whether what comes next from a file or a pipe starts as a recording does. Reads nothing from it. */
bool take_is_next(int fd);

/* For whoever is about to replace path with something else. Returns -EEXIST if it is a recording, or 0. */
int take_protect(const char *path, struct problem *problem);

struct take_reader;

/* Borrows fd and name. Returns 0 or -errno. */
int take_open(struct take_reader **out, int fd, const char *name, struct problem *problem);
void take_close(struct take_reader *reader);

/* The next events or mix in the file's order, as from take_decoder_next(); TAKE_NOTHING at the end; or -errno
 * if it cannot be read. What is damaged is passed over. */
int take_next(struct take_reader *reader, struct events *events, struct problem *problem);

/* At the end: says what was missing, if anything. */
void take_warn(const struct take_reader *reader, struct problem *warning);
