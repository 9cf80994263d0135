#include "probes/log/stamp.h"

#include "base/iso_time.h"
#include "base/macros.h"
#include "probes/log/scan.h"

#define US_PER_S INT64_C(1000000)

enum { SEARCHED_MAX = 256 };

static int position_in(const char *names, struct text word)
{
	for (size_t i = 0; word.length == 3 && names[3 * i]; i++)
		if (!memcmp(names + 3 * i, word.bytes, 3))
			return (int)i + 1;
	return 0;
}

int stamp_month_of(struct text word)
{
	return position_in("JanFebMarAprMayJunJulAugSepOctNovDec", word);
}

bool stamp_is_calendar_word(struct text word)
{
	return stamp_month_of(word) || position_in("MonTueWedThuFriSatSun", word);
}

/* Spark writes two digits, and syslog none. */
static int years_since_1900(int year, int otherwise)
{
	return !year ? otherwise : year < 100 ? year + 100 : year - 1900;
}

/* Y, M and D are digits of the date, bbb is a month's name, _ is a blank or a digit of the day, and - is any
 * separator. */
static bool read_date(struct tm *date, struct text text, const char *shape)
{
	int year = 0, month = 0, day = 0;

	for (size_t i = 0; shape[i]; i++) {
		const char c = scan_at(text, i);
		int *part = shape[i] == 'Y' ? &year : shape[i] == 'M' ? &month : &day;

		if (shape[i] == 'b') {
			month = i + 3 <= text.length ? stamp_month_of((struct text){ text.bytes + i, 3 }) : 0;
			i += 2;
		} else if (is_one_of(shape[i], "YMD_") && is_digit(c)) {
			*part = 10 * *part + (c - '0');
		} else if (!is_one_of(c, shape[i] == '-' ? "-/., " : shape[i] == '_' ? " " : "")) {
			return false;
		}
	}
	if (month < 1 || month > 12 || day < 1 || day > 31)
		return false;
	date->tm_year = years_since_1900(year, date->tm_year);
	date->tm_mon = month - 1;
	date->tm_mday = day;
	return true;
}

static bool read_date_before(struct tm *date, struct text text, size_t end)
{
	static const char *const shapes[] = { "YYYY-MM-DD", "DD-bbb-YYYY", "bbb-DD--YYYY", "bbb-D--YYYY",
		                              "bbb-_D",     "bbb-D",       "MM-DD-YYYY",   "DD-MM-YYYY",
		                              "YY-MM-DD",   "YYYYMMDD",    "MMDD",         "MM-DD" };

	if (text_ends((struct text){ text.bytes, end }, " -")) /* Gin */
		end -= 2;
	for (size_t i = 0; i < COUNT_OF(shapes); i++) {
		const size_t start = end - strlen(shapes[i]);

		if (start < end && !is_digit(scan_at(text, start - 1)) &&
		    read_date(date, scan_from(text, start), shapes[i]))
			return true;
	}
	return false;
}

/* Hours alone are no zone here: the message may start with such a number. */
static long utc_offset_s(struct text text, const struct calendar *calendar)
{
	long offset_s;

	scan_take(&text, is_blank);

	const struct text digits = scan_from(text, 1);
	const bool is_whole =
		is_upper(scan_at(text, 0)) || scan_fits(digits, "9999") || scan_fits(digits, "99:99");

	return is_whole && iso_time_read_zone(&text, &offset_s) ? offset_s : calendar->utc_offset_s;
}

/* The colon is the one after the hour. */
static bool read_clock(struct stamp *stamp, struct text text, size_t colon, const struct calendar *calendar)
{
	const size_t start = colon - (is_digit(scan_at(text, colon - 2)) ? 2 : 1);
	struct text rest = scan_from(text, start);
	struct tm date = { .tm_year = calendar->year - 1900, .tm_mday = 1 };

	if (!iso_time_read_clock(&rest, &date))
		return false;
	if (start > (scan_at(text, 0) == '[') && !read_date_before(&date, text, start - 1))
		return false;
	stamp->step_us = US_PER_S;
	stamp->us = iso_time_read_fraction(&rest, &stamp->step_us);
	if (text_starts(rest, " AM") || text_starts(rest, " PM"))
		date.tm_hour = date.tm_hour % 12 + (rest.bytes[1] == 'P' ? 12 : 0);
	if (scan_fits(rest, " 9999]")) /* Apache's error log */
		date.tm_year = scan_integer(scan_from(rest, 1), 4) - 1900;
	stamp->us += (iso_time_seconds(&date) - utc_offset_s(rest, calendar)) * US_PER_S;
	return true;
}

/* Epoch times, whose length gives their unit away, and the kernel's [   12.345678]. */
static bool read_number(struct stamp *stamp, struct text text)
{
	const bool is_bracketed = scan_at(text, 0) == '[';

	text = scan_from(text, is_bracketed);
	scan_take(&text, is_blank);

	const struct text digits = scan_take(&text, is_digit);
	const bool is_epoch = digits.length >= 10 && digits.length <= 19 && digits.length % 3 == 1 &&
	                      is_one_of(digits.bytes[0], "12");

	if (!is_epoch && !(is_bracketed && digits.length < 10 && scan_fits(text, ".999999]")))
		return false;
	*stamp = (struct stamp){ .step_us = digits.length <= 10 ? US_PER_S : digits.length == 13 ? 1000 : 1 };
	for (size_t i = 0; i < MIN(digits.length, 16); i++)
		stamp->us = 10 * stamp->us + (digits.bytes[i] - '0');
	stamp->us *= stamp->step_us;
	stamp->us += iso_time_read_fraction(&text, &stamp->step_us);
	return true;
}

bool stamp_find(struct stamp *stamp, struct text text, const struct calendar *calendar)
{
	if (read_number(stamp, text))
		return true;
	for (size_t at = 1; at < MIN(text.length, SEARCHED_MAX); at++)
		if (text.bytes[at] == ':' && scan_fits(scan_from(text, at - 1), "9:99:99") &&
		    read_clock(stamp, text, at, calendar))
			return true;
	return false;
}
