/* What the two ends of "earshot run --via" say to each other, and its parser. No I/O.
 *
 * The far end starts with FRAMES_GREETING. After it, each way carries frames:
 *     length: u32, kind: u8, header_check: u8, payload_check: u32, payload
 * The header has a check of its own so that junk shows at once, not after the length that it seems to give.
 */
#pragma once

#include "base/problem.h"
#include "base/text.h"

#include <stdint.h>

#define FRAMES_GREETING_STEM "\177earshot link "
#define FRAMES_GREETING FRAMES_GREETING_STEM "1\n"

enum { FRAME_HEADER_SIZE = 10, FRAME_PAYLOAD_MAX = 65536, FRAMES_BANNER_MAX = 65536 };

enum frame_kind {
	FRAME_ALIVE,
	FRAME_DATA,      /* the command's input one way, its output the other */
	FRAME_DATA_END,  /* no more will come */
	FRAME_TAKEN,     /* u32: this much data has been passed on, so as much more may come */
	FRAME_REFUSED,   /* nobody reads the data any more */
	FRAME_ARGUMENTS, /* to the far end: a piece of its command line, each word ending with NUL */
	FRAME_START,     /* to the far end: the command line is whole */
	FRAME_SIGNAL,    /* to the far end, u32 */
	FRAME_DATAGRAM,  /* from the far end, for the server */
	FRAME_EXIT,      /* from the far end, u32: the exit status, or 256 and the signal that ended it */
	N_FRAME_KINDS
};

enum { FRAME_EXIT_SIGNALLED = 256 };

struct frame {
	enum frame_kind kind;
	struct text payload; /* lasts until the reader is given more */
	uint32_t number;     /* the payload of the kinds that hold a u32 */
};

/* Starts zeroed, but for awaits_greeting. */
struct frame_reader {
	bool awaits_greeting;
	size_t banner_size; /* what came before the greeting, and its start */
	char banner[80];
	size_t start, end;
	uint8_t bytes[FRAME_HEADER_SIZE + FRAME_PAYLOAD_MAX];
};

void frame_write_header(uint8_t header[FRAME_HEADER_SIZE], enum frame_kind kind, struct text payload);

/* Where the next bytes go, and how many fit: at least 1 once frames_next() has returned 0. Add what was put
 * there to reader->end. */
uint8_t *frames_room(struct frame_reader *reader, size_t *size);

/* Returns 1 with a frame, 0 if more bytes are needed, or -EPROTO. */
int frames_next(struct frame_reader *reader, struct frame *frame, struct problem *problem);

/* The first line of the banner that is not blank. */
struct text frames_banner(const struct frame_reader *reader);
