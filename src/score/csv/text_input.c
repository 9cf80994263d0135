#include "score/csv/text_input.h"

#include "base/text_decode.h"

#include <errno.h>
#include <unistd.h>

_Static_assert(TEXT_INPUT_AHEAD + 2 * TEXT_INPUT_RAW <= TEXT_INPUT_WINDOW, "decoded text must fit");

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
	struct text raw = { input->raw, input->n_raw };
	const ssize_t length = error ? error : text_decode(input->encoding, &raw, input->window + *used);

	if (length < 0)
		return (int)length;
	memmove(input->raw, raw.bytes, raw.length);
	input->n_raw = raw.length;
	*used += (size_t)length;
	return raw.length && input->is_drained ? -EILSEQ : 0;
}

int text_input_fill(struct text_input *input)
{
	size_t used = (size_t)(input->end - input->at);
	int error = 0;

	if (used >= TEXT_INPUT_AHEAD || (input->is_drained && !input->n_raw))
		return 0;
	input->at = memmove(input->window, input->at, used);
	if (input->encoding) {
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

int text_input_init(struct text_input *input, int fd)
{
	input->fd = fd;
	input->is_drained = false;
	input->at = input->end = input->window;
	input->n_raw = 0;

	int error = read_more(input, input->raw, 2, &input->n_raw);

	if (error)
		return error;
	input->encoding = text_guess_encoding((struct text){ input->raw, input->n_raw });
	if (!input->encoding) {
		input->end = mempcpy(input->window, input->raw, input->n_raw);
		input->n_raw = 0;
	}
	*input->end = '\n';
	error = text_input_fill(input);
	input->at = text_without_bom((struct text){ input->at, (size_t)(input->end - input->at) }).bytes;
	return error;
}

int text_input_explain(int error, const char *name, struct problem *problem)
{
	return problem_set(problem, error, "cannot read %s: %s", name,
	                   error == -EILSEQ ? "it starts like UTF-16 text, but is not" : strerror(-error));
}
