/* Turns UTF-16 into UTF-8. Not for the probes: in a static program, iconv loads the host's own modules. */
#pragma once

#include "base/text.h"

#include <sys/types.h>

/* "UTF-16LE" or "UTF-16BE", by a byte order mark or the zero half of a first character; NULL for UTF-8. */
const char *text_guess_encoding(struct text start);

/* Converts *in and leaves in it only an unfinished last character. out needs room for twice its length.
 * Returns the bytes written, -EILSEQ, or -ENOTSUP if the C library lacks the encoding. */
ssize_t text_decode(const char *encoding, struct text *in, char *out);
