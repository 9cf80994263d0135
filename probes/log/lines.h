/* Cuts a stream of bytes into lines, in constant memory, and takes the colour out of them. */
#pragma once

#include "base/text.h"

enum { LINES_SIZE_MAX = 64 * 1024 }; /* the rest of a longer line is dropped */

/* Starts zeroed. */
struct lines {
	size_t length;
	bool skips_line; /* set it when joining in the middle of one */
	char held[LINES_SIZE_MAX];
};

/* Removes the next line from bytes, or holds what is left of them and returns false. A line lasts until the
 * next call, and has no line end, byte order mark, escape sequence or NUL. */
bool lines_next(struct lines *lines, struct text *bytes, struct text *line);

/* The last line, if it had no end. */
bool lines_finish(struct lines *lines, struct text *line);
