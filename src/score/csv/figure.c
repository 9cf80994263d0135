#include "score/csv/figure.h"

#include "base/macros.h"

static const char *const unit_names[N_UNITS] = { "", "duration", "size", "share" };
static const char *const other_names[N_UNITS] = { "none", "seconds", "bytes", "share" };

static const struct {
	const char *suffix;
	enum unit unit;
	double factor;
} suffixes[] = {
	{ "ms", UNIT_DURATION, 1e-3 },
	{ "s", UNIT_DURATION, 1 },
	{ "us", UNIT_DURATION, 1e-6 },
	{ "\u00b5s", UNIT_DURATION, 1e-6 },
	{ "\u03bcs", UNIT_DURATION, 1e-6 },
	{ "ns", UNIT_DURATION, 1e-9 },
	{ "B", UNIT_SIZE, 1 },
	{ "bytes", UNIT_SIZE, 1 },
	{ "kB", UNIT_SIZE, 1e3 },
	{ "MB", UNIT_SIZE, 1e6 },
	{ "GB", UNIT_SIZE, 1e9 },
	{ "KiB", UNIT_SIZE, 0x1p10 },
	{ "MiB", UNIT_SIZE, 0x1p20 },
	{ "GiB", UNIT_SIZE, 0x1p30 },
	{ "%", UNIT_NONE, 1e-2 },
};

const char *figure_unit_name(enum unit unit)
{
	return unit_names[unit];
}

bool figure_parse_unit(struct text word, enum unit *unit)
{
	*unit = UNIT_NONE;
	for (enum unit known = UNIT_NONE; word.length && known < N_UNITS; known++) {
		if (text_is_word(word, unit_names[known]) || text_is_word(word, other_names[known])) {
			*unit = known;
			return true;
		}
	}
	return !word.length;
}

bool figure_parse(struct text text, struct decimal *number, double *quality, enum unit *unit)
{
	size_t length = text.length;

	while (length && (text.bytes[length - 1] < '0' || text.bytes[length - 1] > '9') &&
	       text.bytes[length - 1] != '.' && text.bytes[length - 1] != ',')
		length--;
	if (!decimal_parse((struct text){ text.bytes, length }, number))
		return false;

	const struct text suffix = text_trim(text_from(text, length));

	for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
		if (!text_is_word(suffix, suffixes[i].suffix))
			continue;

		const double value = decimal_value(number) * suffixes[i].factor;

		*unit = suffixes[i].unit;
		*quality = *unit == UNIT_DURATION ? quality_of_duration(value)
		           : *unit == UNIT_SIZE   ? quality_of_size(value)
		                                  : value;
		return !*unit || !number->is_negative;
	}
	return false;
}
