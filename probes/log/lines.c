#include "probes/log/lines.h"

#include "base/macros.h"
#include "probes/log/scan.h"

enum { ESCAPE = 0x1b };

/* Without their NULs, the hole that truncation can leave is nothing, and most of UTF-16 is ASCII. */
static void hold(struct lines *lines, struct text bytes)
{
	while (bytes.length && lines->length < sizeof(lines->held)) {
		const size_t length =
			strnlen(bytes.bytes, MIN(bytes.length, sizeof(lines->held) - lines->length));

		memcpy(lines->held + lines->length, bytes.bytes, length);
		lines->length += length;
		bytes = scan_from(bytes, length + 1);
	}
}

static size_t sequence_length(struct text text)
{
	size_t at = 2;

	if (scan_at(text, 1) == '[') {
		while (scan_at(text, at) >= ' ' && scan_at(text, at) < '@')
			at++;
		return at + 1;
	}
	if (scan_at(text, 1) == ']') { /* a link or a title */
		while (at < text.length && text.bytes[at] != '\a' && text.bytes[at] != ESCAPE)
			at++;
		return at + (scan_at(text, at) == '\a');
	}
	return scan_at(text, 1) == '(' ? 3 : 2;
}

static struct text strip_colour(char *bytes, size_t length)
{
	char *out = memchr(bytes, ESCAPE, length);

	if (!out)
		return (struct text){ bytes, length };
	for (size_t at = (size_t)(out - bytes); at < length;) {
		if (bytes[at] == ESCAPE)
			at += sequence_length((struct text){ bytes + at, length - at });
		else
			*out++ = bytes[at++];
	}
	return (struct text){ bytes, (size_t)(out - bytes) };
}

static bool release(struct lines *lines, struct text *line)
{
	const bool is_wanted = !lines->skips_line;

	*line = strip_colour(lines->held, lines->length);
	while (scan_last(*line) == '\r')
		line->length--;
	*line = text_without_bom(*line);
	lines->length = 0;
	lines->skips_line = false;
	return is_wanted;
}

bool lines_next(struct lines *lines, struct text *bytes, struct text *line)
{
	while (bytes->length) {
		const char *end = memchr(bytes->bytes, '\n', bytes->length);
		const size_t length = end ? (size_t)(end - bytes->bytes) : bytes->length;

		hold(lines, (struct text){ bytes->bytes, length });
		*bytes = scan_from(*bytes, length + 1);
		if (end && release(lines, line))
			return true;
	}
	return false;
}

bool lines_finish(struct lines *lines, struct text *line)
{
	return release(lines, line) && line->length;
}
