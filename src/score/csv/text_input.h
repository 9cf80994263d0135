/* Reads a text file as UTF-8 through a window, whether it was saved as UTF-8 or as UTF-16. */
#pragma once

#include "base/problem.h"

#include <stdbool.h>
#include <stddef.h>

enum { TEXT_INPUT_AHEAD = 66 * 1024, TEXT_INPUT_WINDOW = 256 * 1024, TEXT_INPUT_RAW = 16 * 1024 };

struct text_input {
	const char *at;  /* the caller moves it forward */
	char *end;       /* always holds a newline that is not part of the file */
	bool is_drained; /* nothing follows end */
	int fd;
	const char *encoding; /* NULL for UTF-8 */
	size_t n_raw;
	char raw[TEXT_INPUT_RAW];
	char window[TEXT_INPUT_WINDOW + 1];
};

/* Borrows fd, and passes over a byte order mark. These return 0, -EILSEQ for broken UTF-16, or -errno. */
int text_input_init(struct text_input *input, int fd);

/* Brings at least TEXT_INPUT_AHEAD bytes into view, or all that is left. May move them. */
int text_input_fill(struct text_input *input);

/* Puts an error of those two in words, and returns it. */
int text_input_explain(int error, const char *name, struct problem *problem);
