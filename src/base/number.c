#include "base/number.h"

#include "base/macros.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

int number_parse(struct text text, double *value)
{
	char copy[128];
	char *end;

	if (!text.length || text.length >= sizeof(copy))
		return -EINVAL;
	memcpy(copy, text.bytes, text.length);
	copy[text.length] = '\0';
	/* strtod alone would take hexadecimal, "nan" and leading space. */
	if (strspn(copy, "0123456789+-.,eE") != text.length)
		return -EINVAL;

	char *comma = strchr(copy, ',');

	if (comma)
		*comma = '.';

	const double parsed = strtod(copy, &end);

	if (*end || !isfinite(parsed))
		return -EINVAL;
	*value = parsed;
	return 0;
}

/* 0 for an unknown one. */
static double seconds_in(struct text unit)
{
	static const struct {
		const char *name;
		double seconds;
	} units[] = { { "ms", 1e-3 }, { "s", 1 },    { "sec", 1 },  { "m", 60 },
		      { "min", 60 },  { "h", 3600 }, { "d", 86400 } };

	for (size_t i = 0; i < COUNT_OF(units); i++)
		if (text_equal(unit, text_of(units[i].name)))
			return units[i].seconds;
	return 0;
}

static bool is_of_number(char byte)
{
	return (byte >= '0' && byte <= '9') || byte == '.';
}

/* Removes from text the part that is all of a number, or none of one. */
static struct text take_part(struct text *text, bool is_number)
{
	struct text part = { text->bytes, 0 };

	while (part.length < text->length && is_of_number(part.bytes[part.length]) == is_number)
		part.length++;
	*text = text_from(*text, part.length);
	return text_trim(part);
}

int number_parse_duration(struct text text, int64_t *ns)
{
	double total = 0;

	do {
		const struct text digits = take_part(&text, true);
		const struct text unit = take_part(&text, false);
		const double seconds = unit.length || total > 0 ? seconds_in(unit) : 1;
		double number;

		if (seconds == 0 || number_parse(digits, &number))
			return -EINVAL;
		total += number * seconds;
	} while (text.length);
	if (total < 1e-9 || total > 3e8)
		return -EINVAL;
	*ns = (int64_t)(total * 1e9);
	return 0;
}

double number_resolution(struct text digits)
{
	double resolution = 1;

	for (size_t i = digits.length; i--;) {
		if (digits.bytes[i] == '.' || digits.bytes[i] == ',')
			return resolution;
		resolution /= 10;
	}
	return 1;
}
