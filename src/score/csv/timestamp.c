#include "score/csv/timestamp.h"

#include <assert.h>
#include <strings.h>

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
	out->base = timestamp_base_of(out->ns);
	return out->base == TIME_EPOCH || unit != TIME_UNSTATED || power == TIME_S;
}

/* Takes one of the characters, and returns it, or 0. */
static inline char take(const char **at, const char *characters)
{
	for (; *characters; characters++)
		if (**at == *characters)
			return *(*at)++;
	return 0;
}

static bool is_digit(char character)
{
	return character >= '0' && character <= '9';
}

static inline bool take_number(const char **at, int fewest, int most, int high, int *value)
{
	int n_digits = 0;

	for (*value = 0; n_digits < most && is_digit(**at); n_digits++)
		*value = *value * 10 + *(*at)++ - '0';
	return n_digits >= fewest && *value <= high;
}

/* To the first of a month from 1 to 13. timegm() would cost more than all the rest of a row. */
static int64_t days_since_1970(int year, int month)
{
	static const int days_before[] = { 0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365 };
	const int leap_days_to_1970 = 477;
	const int last = year - (month <= 2); /* the last year whose February is over */

	assert(month >= 1 && month <= 13);
	return (year - 1970) * 365 + days_before[month - 1] + last / 4 - last / 100 + last / 400 -
	       leap_days_to_1970;
}

/* Only with the year first: 01/02/2024 is two different days. */
static bool take_day(const char **at, int64_t *seconds)
{
	int year, month, day;

	if (!take_number(at, 4, 4, 2261, &year) || year < 1970)
		return false;

	const bool is_compact = !take(at, "-/");

	if (!take_number(at, 1 + is_compact, 2, 12, &month) || (!is_compact && !take(at, "-/")) ||
	    !take_number(at, 1 + is_compact, 2, 31, &day))
		return false;

	if (month < 1 || day < 1 || days_since_1970(year, month) + day > days_since_1970(year, month + 1))
		return false;
	*seconds = (days_since_1970(year, month) + day - 1) * 86400;
	return true;
}

static bool take_fraction(const char **at, int64_t *ns)
{
	const struct text text = { *at, 1 + strspn(*at + 1, "0123456789") };
	struct decimal fraction;

	*at += text.length;
	return decimal_parse(text, &fraction) && decimal_scale(&fraction, TIME_S, ns);
}

static bool take_time_of_day(const char **at, int64_t *ns)
{
	int hour, minute;
	int second = 0;

	if (!take_number(at, 1, 2, 23, &hour))
		return false;
	take(at, ":");
	if (!take_number(at, 2, 2, 59, &minute))
		return false;
	if (take(at, ":") || is_digit(**at)) {
		if (!take_number(at, 2, 2, 60, &second))
			return false;
		if ((**at == '.' || **at == ',') && !take_fraction(at, ns))
			return false;
	}
	*ns += ((hour * 60 + minute) * 60 + second) * NS_PER_S;
	return true;
}

/* Reads all that is left. */
static bool read_zone(const char *at, int *east_minutes)
{
	take(&at, " ");
	if (!strcasecmp(at, "Z") || !strcasecmp(at, "UTC") || !strcasecmp(at, "GMT"))
		return true;

	const char sign = take(&at, "+-");
	int hours;
	int minutes = 0;

	if (!sign || !take_number(&at, 2, 2, 23, &hours))
		return false;
	if ((take(&at, ":") || *at) && !take_number(&at, 2, 2, 59, &minutes))
		return false;
	*east_minutes = (sign == '-' ? -1 : 1) * (hours * 60 + minutes);
	return !*at;
}

bool timestamp_of_date(struct text text, struct timestamp *out)
{
	char copy[64] = "";
	const char *at = copy;
	int64_t day_s;
	int64_t time_ns = 0;
	int east_minutes = 0;

	if (text.length >= sizeof(copy) || memchr(text.bytes, 0, text.length))
		return false;
	memcpy(copy, text.bytes, text.length);
	if (!take_day(&at, &day_s) || (*at && !(take(&at, "Tt ") && take_time_of_day(&at, &time_ns))))
		return false;
	if (*at && !read_zone(at, &east_minutes))
		return false;
	out->base = *at ? TIME_EPOCH : TIME_LOCAL;
	out->ns = (day_s - (int64_t)east_minutes * 60) * NS_PER_S + time_ns;
	return out->ns >= 0;
}
