#include "score/csv/cells.h"

#include "base/macros.h"

#include <errno.h>

static bool is_line_end(char byte)
{
	return byte == '\n' || byte == '\r';
}

/* Most cells need nothing, and the call would cost as much as finding them. */
static struct text trimmed(const char *start, const char *end)
{
	const struct text text = { start, (size_t)(end - start) };

	return text.length && ((unsigned char)*start <= ' ' || (unsigned char)end[-1] <= ' ')
	               ? text_trim(text)
	               : text;
}

static const char *skip_spaces(const char *at)
{
	while (*at == ' ')
		at++;
	return at;
}

static const char *find_cell_end(const char *at, char separator)
{
	while (*at != separator && !is_line_end(*at))
		at++;
	return at;
}

/* Copies to *out from the byte after an opening quote. Returns what follows the closing one, or NULL. */
static const char *unquote(const char *at, const char *limit, char **out, size_t *n_lines)
{
	for (; at < limit; at++) {
		if (*at == '"' && *++at != '"')
			return skip_spaces(at);
		*n_lines += *at == '\n' || (*at == '\r' && at[1] != '\n');
		*(*out)++ = *at;
	}
	return NULL;
}

const char *cells_skip_line(const char *at, const char *end)
{
	while (!is_line_end(*at))
		at++;
	if (at == end)
		return end;
	return at[0] == '\r' && at[1] == '\n' && at + 1 < end ? at + 2 : at + 1;
}

int cells_split(struct cells *cells, const char *at, const char *end, char separator)
{
	const char *limit = at + MIN(end - at, CSV_LINE_MAX);
	char *out = cells->unquoted;

	cells->length = 0;
	cells->n_lines = 1;
	for (size_t i = 0;; i++, at++) {
		const char *start = at = skip_spaces(at);

		if (*at == '"') {
			start = out;
			at = unquote(at + 1, limit, &out, &cells->n_lines);
			if (!at)
				return limit < end ? -E2BIG : -EINVAL;
			if (find_cell_end(at, separator) != at)
				return -EINVAL;
			cells->cell[i] = trimmed(start, out);
		} else {
			at = find_cell_end(at, separator);
			cells->cell[i] = trimmed(start, at);
		}
		if (cells->cell[i].length)
			cells->length = i + 1;
		if (at > limit || (at == limit && *at == separator))
			return -E2BIG;
		if (*at != separator)
			break;
	}
	cells->next = cells_skip_line(at, end);
	return 0;
}
