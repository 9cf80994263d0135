/* One open log: a file that may be truncated under us, or a stream. */
#pragma once

#include "probes/log/record.h"

#include <stdint.h>
#include <sys/stat.h>

enum { INPUT_READ_SIZE = 64 * 1024, INPUT_TAIL_SIZE = 256 };

struct input {
	const char *path; /* borrowed */
	int fd;
	struct stat status;
	struct lines lines;
	struct reader reader;
	int64_t heard_ns;

	/* Of a followed file: the bytes before offset. If they change, it was truncated, even if it has
	 * regrown. */
	off_t offset;
	char tail[INPUT_TAIL_SIZE];
	size_t tail_length;
};

/* "-" is standard input. Returns NULL and sets errno on failure. */
struct input *input_open(const char *path);
void input_close(struct input *input);

void input_skip_to_end(struct input *input);

/* What a file has gained, which lasts until the next call. Sets *is_truncated, and goes back to the start, if
 * it has lost what was read before. Returns 0 or -errno. */
int input_read_file(struct input *input, struct text *bytes, bool *is_truncated);
