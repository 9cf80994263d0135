/* What the two ends of "earshot run --via" say to each other, and its parser. No I/O.
 *
 * The far end starts with MESSAGE_GREETING. After it, each way carries messages:
 *     length: u32, kind: u8, header_check: u8, payload_check: u32, payload
 * The header has a check of its own so that junk shows at once, not after the length that it seems to give.
 */
#pragma once

#include "base/problem.h"
#include "base/text.h"

#include <stdint.h>

#define MESSAGE_GREETING_STEM "\177earshot link "
#define MESSAGE_GREETING MESSAGE_GREETING_STEM "1\n"
/* Before the greeting, a line that starts with DEL and these words is a reply from via_upload's script. */
#define MESSAGE_REPLY_WORDS "earshot shell "

enum { MESSAGE_HEADER_SIZE = 10, MESSAGE_PAYLOAD_MAX = 65536, MESSAGE_BANNER_MAX = 65536 };

enum message_kind {
	MESSAGE_ALIVE,
	MESSAGE_DATA,      /* the command's input one way, its output the other */
	MESSAGE_DATA_END,  /* no more will come */
	MESSAGE_TAKEN,     /* u32: this much data has been passed on, so as much more may come */
	MESSAGE_REFUSED,   /* nobody reads the data any more */
	MESSAGE_ARGUMENTS, /* to the far end: a piece of its command line, each word ending with NUL */
	MESSAGE_START,     /* to the far end: the command line is whole */
	MESSAGE_SIGNAL,    /* to the far end, u32 */
	MESSAGE_DATAGRAM,  /* from the far end, for the server */
	MESSAGE_EXIT,      /* from the far end, u32: the exit status, or 256 and the signal that ended it */
	N_MESSAGE_KINDS
};

enum { MESSAGE_EXIT_SIGNALLED = 256 };

struct message {
	enum message_kind kind;
	struct text payload; /* lasts until the reader is given more */
	uint32_t number;     /* the payload of the kinds that hold a u32 */
};

/* Starts zeroed, but for awaits_greeting. */
struct message_reader {
	bool awaits_greeting;
	size_t banner_size; /* what came before the greeting, and its start */
	char banner[80];
	char reply[80]; /* the rest of the last reply's line, until the owner empties it */
	size_t start, end;
	uint8_t bytes[MESSAGE_HEADER_SIZE + MESSAGE_PAYLOAD_MAX];
};

void message_write_header(uint8_t header[MESSAGE_HEADER_SIZE], enum message_kind kind, struct text payload);

/* Where the next bytes go, and how many fit: at least 1 once message_reader_next() has returned 0. Add what
 * was put there to reader->end. */
uint8_t *message_reader_room(struct message_reader *reader, size_t *size);

/* Returns 1 with a message, 0 if more bytes are needed, or -EPROTO. */
int message_reader_next(struct message_reader *reader, struct message *message, struct problem *problem);

/* The first line of the banner that is not blank. */
struct text message_reader_banner(const struct message_reader *reader);
