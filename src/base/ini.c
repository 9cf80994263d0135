#include "base/ini.h"

#include "base/words.h"

#include <errno.h>
#include <limits.h>

static struct text slice(struct text text, size_t from, size_t to)
{
	return (struct text){ text.bytes + from, to - from };
}

/* The first of those bytes, or the text's length. */
static size_t find(struct text text, const char *bytes)
{
	size_t at = 0;

	while (at < text.length && !(text.bytes[at] && strchr(bytes, text.bytes[at])))
		at++;
	return at;
}

struct text ini_trim(struct text text)
{
	static const char *const blanks[] = { "\u00a0", TEXT_BOM_UTF8 };
	size_t before;

	do {
		before = text.length;
		text = text_trim(text);
		for (size_t i = 0; i < COUNT_OF(blanks); i++) {
			if (text_starts(text, blanks[i]))
				text = slice(text, strlen(blanks[i]), text.length);
			if (text_ends(text, blanks[i]))
				text.length -= strlen(blanks[i]);
		}
	} while (text.length < before);
	return text;
}

/* Where a quoted value that starts after the equals sign closes, as in: file = "kick #2.wav". */
static size_t skip_quoted(struct text line, size_t equals)
{
	const struct text value = ini_trim(slice(line, equals + 1, line.length));
	const bool is_quoted = text_starts(value, "\"") || text_starts(value, "'");
	const char *end = is_quoted ? memchr(value.bytes + 1, value.bytes[0], value.length - 1) : NULL;

	return end ? (size_t)(end - line.bytes) : equals;
}

static struct text without_comment(struct text line)
{
	const size_t equals = find(line, "=");

	for (size_t i = 0; i < line.length; i++) {
		if (i == equals)
			i = skip_quoted(line, equals);
		else if ((line.bytes[i] == ';' || line.bytes[i] == '#') &&
		         (!i || line.bytes[i - 1] == ' ' || line.bytes[i - 1] == '\t'))
			return ini_trim(slice(line, 0, i));
	}
	return line;
}

static struct text unquote(struct text text)
{
	const bool is_quoted = text.length > 1 && (text.bytes[0] == '"' || text.bytes[0] == '\'') &&
	                       text.bytes[text.length - 1] == text.bytes[0];

	return is_quoted ? slice(text, 1, text.length - 1) : text;
}

static struct text take_line(struct ini *ini)
{
	const struct text line = slice(ini->rest, 0, find(ini->rest, "\r\n"));

	ini->rest = slice(ini->rest, line.length, ini->rest.length);
	if (ini->rest.length)
		ini->rest = slice(ini->rest, text_starts(ini->rest, "\r\n") ? 2 : 1, ini->rest.length);
	ini->line++;
	return without_comment(ini_trim(line));
}

static void split(struct ini *ini, struct text text, size_t at)
{
	ini->key = unquote(ini_trim(slice(text, 0, at)));
	ini->value = unquote(ini_trim(slice(text, MIN(at + 1, text.length), text.length)));
}

/* A title may start with a bracket too, as in "[draft] Night mix". */
static bool starts_section(const struct ini *ini, struct text line)
{
	return line.bytes[0] == '[' && (ini->is_in_section || find(line, "]") + 1 >= line.length);
}

static int read_section(struct ini *ini, struct text line, struct problem *problem)
{
	if (!text_ends(line, "]"))
		return problem_set(problem, -EINVAL, "expected [SECTION] or KEY = VALUE, not \"%.*s\"",
		                   WORD_QUOTED(line));
	line = ini_trim(slice(line, 1, line.length - 1));
	split(ini, line, find(line, " \t"));
	ini->is_in_section = true;
	return INI_SECTION;
}

void ini_init(struct ini *ini, struct text text)
{
	*ini = (struct ini){ .rest = text };
}

int ini_next(struct ini *ini, struct problem *problem)
{
	while (ini->rest.length) {
		const struct text line = take_line(ini);
		const size_t equals = find(line, "=");

		if (!line.length)
			continue;
		if (memchr(line.bytes, '\0', line.length))
			return problem_set(problem, -EINVAL, "this is not text: it holds a zero byte");
		if (equals == line.length && starts_section(ini, line))
			return read_section(ini, line, problem);
		if (equals && equals < line.length) {
			split(ini, line, equals);
			if (ini->is_in_section)
				return INI_SETTING;
			return problem_set(problem, -EINVAL,
			                   "\"%.*s\" comes before any section, such as [map]",
			                   WORD_QUOTED(line));
		}
		if (ini->is_in_section)
			return problem_set(problem, -EINVAL, "expected KEY = VALUE, not \"%.*s\"",
			                   WORD_QUOTED(line));
		ini->has_title = true;
	}
	if (ini->has_title && !ini->is_in_section)
		return problem_set(problem, -EINVAL, "the file ends without any section, such as [map]");
	return INI_END;
}

static bool reads_as(const char *line, const char *key, const char *value)
{
	struct ini ini = { .rest = text_of(line), .is_in_section = true };
	struct problem problem;

	return ini_next(&ini, &problem) == INI_SETTING && !ini.rest.length &&
	       text_equal(ini.key, text_of(key)) && text_equal(ini.value, text_of(value));
}

int ini_write(FILE *out, const char *key, const char *value, struct problem *problem)
{
	static const char *const quotes[] = { "", "\"", "'" };
	char line[2 * PATH_MAX];

	for (size_t i = 0; i < 2 * COUNT_OF(quotes); i++) {
		const char *key_quote = quotes[i / COUNT_OF(quotes)], *quote = quotes[i % COUNT_OF(quotes)];

		snprintf(line, sizeof(line), "%s%s%s = %s%s%s\n", key_quote, key, key_quote, quote, value,
		         quote);
		if (reads_as(line, key, value)) {
			fputs(line, out);
			return 0;
		}
	}
	return problem_set(problem, -EINVAL, "no line of a preset can hold the %.80s \"%.*s\"", key,
	                   WORD_QUOTED(text_of(value)));
}
