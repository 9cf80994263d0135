#include "score/csv/timestamp.h"

#include "base/iso_time.h"

bool timestamp_of_number(const struct decimal *number, enum time_unit unit, struct timestamp *out)
{
	int power = unit == TIME_UNSTATED ? TIME_S : (int)unit;

	if (number->is_negative)
		return false;
	while (!decimal_scale(number, power, &out->ns)) {
		if (unit != TIME_UNSTATED || power == TIME_NS)
			return false;
		power -= 3;
	}
	out->base = out->ns >= NS_PER_S * NS_PER_S ? TIME_EPOCH : TIME_FROM_ZERO;
	return out->base == TIME_EPOCH || unit != TIME_UNSTATED || power == TIME_S;
}

static bool read_time_of_day(struct text *text, struct tm *time, int64_t *fraction_ns)
{
	int64_t step = 10 * NS_PER_S; /* one digit more, to round by */

	if (text->bytes[0] != 'T' && text->bytes[0] != ' ')
		return false;
	*text = text_from(*text, 1);

	const size_t length = text->length;

	if (!iso_time_read_clock(text, time))
		return false;
	/* In 12:30.5 the fraction would be of a minute. */
	if (length - text->length > strlen("12:30"))
		*fraction_ns = (iso_time_read_fraction(text, &step) + 5) / 10;
	return true;
}

/* Only with the year first: 01/02/2024 is two different days. */
bool timestamp_of_date(struct text text, struct timestamp *out)
{
	char upper[63];
	struct tm time;
	int64_t fraction_ns = 0;
	long utc_offset_s = 0;

	if (text.length > sizeof(upper))
		return false;
	for (size_t i = 0; i < text.length; i++)
		upper[i] = (char)(text.bytes[i] >= 'a' ? text.bytes[i] - ('a' - 'A') : text.bytes[i]);
	text.bytes = upper;
	if (!iso_time_read_date(&text, &time) || time.tm_year < 1970 - 1900 || time.tm_year > 2261 - 1900 ||
	    (text.length && !read_time_of_day(&text, &time, &fraction_ns)))
		return false;
	out->base = text.length ? TIME_EPOCH : TIME_LOCAL;
	text = text_from(text, text_starts(text, " "));
	if (out->base == TIME_EPOCH && (!iso_time_read_zone(&text, &utc_offset_s) || text.length))
		return false;
	out->ns = (iso_time_seconds(&time) - utc_offset_s) * NS_PER_S + fraction_ns;
	return out->ns >= 0;
}
