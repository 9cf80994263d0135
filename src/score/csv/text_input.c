#include "score/csv/text_input.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>
#include <unistd.h>

/* Sets is_drained if the file ends before size bytes. */
static int read_more(struct text_input *input, char *buffer, size_t size, size_t *used)
{
	while (*used < size && !input->is_drained) {
		const ssize_t got = read(input->fd, buffer + *used, size - *used);

		if (got < 0 && errno != EINTR)
			return -errno;
		*used += got > 0 ? (size_t)got : 0;
		input->is_drained = !got;
	}
	return 0;
}

static int convert_more(struct text_input *input, size_t *used)
{
	const int error = read_more(input, input->raw, sizeof(input->raw), &input->n_raw);
	char *from = input->raw;
	char *to = input->window + *used;
	size_t room = TEXT_INPUT_WINDOW - *used;

	if (error)
		return error;
	/* EINVAL is half a character, whose rest is still to be read. */
	if (iconv(input->converter, &from, &input->n_raw, &to, &room) == (size_t)-1 &&
	    (errno != EINVAL || input->is_drained))
		return -EILSEQ;
	memmove(input->raw, from, input->n_raw);
	*used = TEXT_INPUT_WINDOW - room;
	return 0;
}

int text_input_fill(struct text_input *input)
{
	size_t used = (size_t)(input->end - input->at);
	int error = 0;

	if (used >= TEXT_INPUT_AHEAD || (input->is_drained && !input->n_raw))
		return 0;
	input->at = memmove(input->window, input->at, used);
	if (input->is_utf16) {
		do
			error = convert_more(input, &used);
		while (!error && !input->is_drained && used < TEXT_INPUT_AHEAD);
	} else {
		error = read_more(input, input->window, TEXT_INPUT_WINDOW, &used);
	}
	input->end = input->window + used;
	*input->end = '\n';
	return error;
}

/* Without a mark, UTF-16 shows in the zero half of its first characters. */
static const char *utf16_order(const char *start)
{
	if (!memcmp(start, "\xff\xfe", 2) || (start[0] && !start[1] && start[2] && !start[3]))
		return "UTF-16LE";
	if (!memcmp(start, "\xfe\xff", 2) || (!start[0] && start[1] && !start[2] && start[3]))
		return "UTF-16BE";
	return NULL;
}

int text_input_init(struct text_input *input, int fd)
{
	char start[4] = "";
	size_t n_start = 0;

	input->fd = fd;
	input->is_drained = input->is_utf16 = false;
	input->at = input->end = input->window;
	input->n_raw = 0;

	int error = read_more(input, start, sizeof(start), &n_start);
	const char *order = utf16_order(start);

	if (error)
		return error;
	if (order) {
		input->converter = iconv_open("UTF-8", order);
		if ((intptr_t)input->converter == -1)
			return -errno;
		input->is_utf16 = true;
		input->n_raw = n_start;
		memcpy(input->raw, start, n_start);
	} else {
		input->end = mempcpy(input->window, start, n_start);
	}
	*input->end = '\n';
	error = text_input_fill(input);
	if (input->end - input->at >= 3 && !memcmp(input->at, "\xef\xbb\xbf", 3))
		input->at += 3;
	return error;
}

void text_input_destroy(struct text_input *input)
{
	if (input->is_utf16)
		iconv_close(input->converter);
}
