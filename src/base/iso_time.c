#include "base/iso_time.h"

static inline bool has_digit_at(struct text text, size_t index)
{
	return index < text.length && text.bytes[index] >= '0' && text.bytes[index] <= '9';
}

static inline bool skip(struct text *text, const char *start)
{
	if (!text_starts(*text, start))
		return false;
	*text = text_from(*text, strlen(start));
	return true;
}

static inline bool read_number(struct text *text, size_t fewest, size_t most, int high, int *value)
{
	size_t n_digits = 0;

	for (*value = 0; n_digits < most && has_digit_at(*text, n_digits); n_digits++)
		*value = *value * 10 + text->bytes[n_digits] - '0';
	*text = text_from(*text, n_digits);
	return n_digits >= fewest && *value <= high;
}

int64_t iso_time_seconds(const struct tm *time)
{
	static const int days_before[] = { 0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365 };
	const int leap_days_to_1970 = 477;
	const int last = 1900 + time->tm_year - (time->tm_mon < 2); /* the last year whose February is over */
	const int64_t days = (time->tm_year - 70) * 365 + days_before[time->tm_mon] + time->tm_mday - 1 +
	                     last / 4 - last / 100 + last / 400 - leap_days_to_1970;

	return ((days * 24 + time->tm_hour) * 60 + time->tm_min) * 60 + time->tm_sec;
}

bool iso_time_read_date(struct text *text, struct tm *time)
{
	int year, month, day;

	if (!read_number(text, 4, 4, 9999, &year))
		return false;

	const size_t fewest = skip(text, "-") || skip(text, "/") ? 1 : 2;

	if (!read_number(text, fewest, 2, 12, &month) ||
	    (fewest == 1 && !skip(text, "-") && !skip(text, "/")) ||
	    !read_number(text, fewest, 2, 31, &day) || !month || !day)
		return false;
	*time = (struct tm){ .tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day };
	return iso_time_seconds(time) <
	       iso_time_seconds(&(struct tm){ .tm_year = time->tm_year, .tm_mon = month, .tm_mday = 1 });
}

bool iso_time_read_clock(struct text *text, struct tm *time)
{
	time->tm_sec = 0;
	if (!read_number(text, 1, 2, 23, &time->tm_hour))
		return false;
	skip(text, ":");
	return read_number(text, 2, 2, 59, &time->tm_min) &&
	       (!(skip(text, ":") || has_digit_at(*text, 0)) || read_number(text, 2, 2, 60, &time->tm_sec));
}

int64_t iso_time_read_fraction(struct text *text, int64_t *step)
{
	int64_t fraction = 0;

	if (has_digit_at(*text, 1) && (skip(text, ".") || skip(text, ",")))
		for (; has_digit_at(*text, 0); *text = text_from(*text, 1))
			fraction += *step > 1 ? (*step /= 10) * (text->bytes[0] - '0') : 0;
	return fraction;
}

bool iso_time_read_zone(struct text *text, long *utc_offset_s)
{
	const bool is_west = skip(text, "-");
	int hours, minutes = 0;

	*utc_offset_s = 0;
	if (!is_west && !skip(text, "+"))
		return skip(text, "Z") || skip(text, "UTC") || skip(text, "GMT");
	if (!read_number(text, 2, 2, 23, &hours) ||
	    ((skip(text, ":") || has_digit_at(*text, 0)) && !read_number(text, 2, 2, 59, &minutes)))
		return false;
	*utc_offset_s = (is_west ? -60L : 60L) * (hours * 60 + minutes);
	return true;
}
