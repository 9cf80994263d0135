#include "probes/pair.h"

#include "base/number.h"
#include "probes/log/figure.h"
#include "probes/log/scan.h"

#include <errno.h>

enum { SHOWN_MAX = 40, UNIT_SYMBOL_MAX = 3 };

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

/* The "sep=;" that some exports begin with. */
static bool is_spreadsheet_hint(struct text line)
{
	return text_is_word(without_separators(line), "sep=");
}

static size_t first_field_length(struct text line)
{
	bool is_quoted = false;
	size_t length = 0;

	for (; length < line.length && (is_quoted || !is_separator(line.bytes[length])); length++)
		is_quoted ^= line.bytes[length] == '"';
	return length;
}

static bool is_of_number(char byte)
{
	return is_digit(byte) || is_one_of(byte, "+-.,eE");
}

/* A comma before a digit is a decimal one. */
static size_t value_length(struct text text)
{
	size_t length = first_field_length(text);

	if (scan_fits(scan_from(text, length), ",9") && scan_is_number((struct text){ text.bytes, length }))
		length += 1 + first_field_length(text_from(text, length + 1));

	/* 325 ms is one value, but a longer word such as "size" is a detail. */
	const struct text rest = scan_from(text, length + 1);
	const struct text word = { rest.bytes, first_field_length(rest) };
	const bool is_unit = word.length <= UNIT_SYMBOL_MAX && figure_unit_named(word);

	return is_unit && scan_at(text, length) == ' ' && is_digit(scan_at(text, length - 1))
	               ? length + 1 + word.length
	               : length;
}

int pair_parse_value(struct pair *pair, struct text text, struct problem *problem)
{
	const struct text shown = text_shorten(text, SHOWN_MAX);
	struct figure figure = { .digits = scan_take(&text, is_of_number) };

	figure.unit = figure_unit_named(text.length ? text_trim(text) : text_of("quality"));
	if (!figure.unit || number_parse(figure.digits, &figure.value) || figure.value < 0 ||
	    (figure_scale(&figure) == UNIT_NONE && figure.value > 1))
		return problem_set(problem, -EINVAL,
		                   "a quality is a number from 0 to 1, or has a unit as in 325ms, 4KiB or "
		                   "35%%, not \"%.*s\"",
		                   (int)shown.length, shown.bytes);
	pair->quality = figure_quality(&figure);
	pair->unit = figure_scale(&figure);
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
	const struct text rest = without_separators(text_from(line, length));
	struct text value = unquoted((struct text){ rest.bytes, value_length(rest) });
	const struct text after = without_separators(text_from(rest, value_length(rest)));

	if (text_is_word(type, "type") && (text_is_word(value, "quality") || text_is_word(value, "value")))
		return 0;
	if (!type.length)
		return problem_set(problem, -EINVAL, "the type is empty");
	if (memchr(type.bytes, '"', type.length))
		return problem_set(problem, -EINVAL, "a stray quotation mark in the type");
	/* A second number is more likely a mistake than a detail, unless it is in quotes. */
	if (!number_parse(after, &(double){ 0 }))
		value = rest;
	if (value.length && pair_parse_value(pair, value, problem))
		return -EINVAL;
	pair->detail = unquoted(after);
	pair->type = type;
	return 0;
}
