#include "probes/pair.h"

#include "base/number.h"

#include <errno.h>
#include <strings.h>

enum { SHOWN_MAX = 40 };

static bool is_separator(char byte)
{
	return byte == ' ' || byte == '\t' || byte == ',' || byte == ';';
}

static struct text without_separators(struct text text)
{
	while (text.length && is_separator(text.bytes[0]))
		text = text_from(text, 1);
	while (text.length && is_separator(text.bytes[text.length - 1]))
		text.length--;
	return text;
}

static struct text unquoted(struct text text)
{
	if (text.length >= 2 && text.bytes[0] == '"' && text.bytes[text.length - 1] == '"')
		return (struct text){ text.bytes + 1, text.length - 2 };
	return text;
}

static bool is_word(struct text text, const char *word)
{
	return text.length == strlen(word) && !strncasecmp(text.bytes, word, text.length);
}

/* The "sep=;" that some exports begin with. */
static bool is_spreadsheet_hint(struct text line)
{
	return is_word(without_separators(line), "sep=");
}

static size_t first_field_length(struct text line)
{
	bool is_quoted = false;
	size_t length = 0;

	for (; length < line.length && (is_quoted || !is_separator(line.bytes[length])); length++)
		is_quoted ^= line.bytes[length] == '"';
	return length;
}

int pair_parse_quality(float *quality, struct text text, struct problem *problem)
{
	const struct text shown = text_shorten(text, SHOWN_MAX);
	double value;

	if (number_parse(text, &value) || value < 0 || value > 1)
		return problem_set(problem, -EINVAL, "a quality is a number from 0 to 1, not \"%.*s\"",
		                   (int)shown.length, shown.bytes);
	*quality = (float)value;
	return 0;
}

int pair_parse(struct pair *pair, struct text line, struct problem *problem)
{
	*pair = (struct pair){ .quality = PAIR_DEFAULT_QUALITY };
	if (memchr(line.bytes, '\0', line.length))
		return problem_set(problem, -EINVAL, "a zero byte: this is not UTF-8 text");
	line = text_trim(text_without_bom(line));
	if (!without_separators(line).length || line.bytes[0] == '#' || is_spreadsheet_hint(line))
		return 0;

	const size_t length = first_field_length(line);
	const struct text type = unquoted((struct text){ line.bytes, length });
	const struct text quality = unquoted(without_separators(text_from(line, length)));

	if (is_word(type, "type") && is_word(quality, "quality"))
		return 0;
	if (!type.length)
		return problem_set(problem, -EINVAL, "the type is empty");
	if (memchr(type.bytes, '"', type.length))
		return problem_set(problem, -EINVAL, "a stray quotation mark in the type");
	if (quality.length && pair_parse_quality(&pair->quality, quality, problem))
		return -EINVAL;
	pair->type = type;
	return 0;
}
