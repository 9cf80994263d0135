#include "probes/log/figure.h"

#include "base/macros.h"
#include "base/number.h"
#include "probes/log/scan.h"

struct figure_unit {
	struct text name;
	enum unit scale;
	double factor;
};

/* The first is the default. */
static const struct figure_unit units[] = {
	{ TEXT("ms"), UNIT_DURATION, 1e-3 },
	{ TEXT("bytes"), UNIT_SIZE, 1 },
	{ TEXT("s"), UNIT_DURATION, 1 },
	{ TEXT("sec"), UNIT_DURATION, 1 },
	{ TEXT("secs"), UNIT_DURATION, 1 },
	{ TEXT("second"), UNIT_DURATION, 1 },
	{ TEXT("seconds"), UNIT_DURATION, 1 },
	{ TEXT("msec"), UNIT_DURATION, 1e-3 },
	{ TEXT("msecs"), UNIT_DURATION, 1e-3 },
	{ TEXT("millis"), UNIT_DURATION, 1e-3 },
	{ TEXT("milliseconds"), UNIT_DURATION, 1e-3 },
	{ TEXT("us"), UNIT_DURATION, 1e-6 },
	{ TEXT("µs"), UNIT_DURATION, 1e-6 },
	{ TEXT("μs"), UNIT_DURATION, 1e-6 },
	{ TEXT("usec"), UNIT_DURATION, 1e-6 },
	{ TEXT("micros"), UNIT_DURATION, 1e-6 },
	{ TEXT("microseconds"), UNIT_DURATION, 1e-6 },
	{ TEXT("ns"), UNIT_DURATION, 1e-9 },
	{ TEXT("nanos"), UNIT_DURATION, 1e-9 },
	{ TEXT("nanoseconds"), UNIT_DURATION, 1e-9 },
	{ TEXT("min"), UNIT_DURATION, 60 },
	{ TEXT("minutes"), UNIT_DURATION, 60 },
	{ TEXT("b"), UNIT_SIZE, 1 },
	{ TEXT("byte"), UNIT_SIZE, 1 },
	{ TEXT("size"), UNIT_SIZE, 1 },
	{ TEXT("length"), UNIT_SIZE, 1 },
	{ TEXT("kb"), UNIT_SIZE, 1e3 },
	{ TEXT("mb"), UNIT_SIZE, 1e6 },
	{ TEXT("gb"), UNIT_SIZE, 1e9 },
	{ TEXT("kib"), UNIT_SIZE, 0x1p10 },
	{ TEXT("mib"), UNIT_SIZE, 0x1p20 },
	{ TEXT("gib"), UNIT_SIZE, 0x1p30 },
	{ TEXT("quality"), UNIT_NONE, 1 },
	{ TEXT("%"), UNIT_SHARE, 0.01 },
	{ TEXT("percent"), UNIT_SHARE, 0.01 },
};

const struct figure_unit *figure_unit_named(struct text name)
{
	for (size_t i = 0; name.length && i < COUNT_OF(units); i++)
		if (scan_is(name, units[i].name))
			return &units[i];
	return NULL;
}

const struct figure_unit *figure_find_unit(struct text name)
{
	const struct figure_unit *unit = figure_unit_named(name);

	for (size_t at = name.length; !unit && at-- > 1;) /* took_ms and tookMs */
		if (is_upper(name.bytes[at]) || is_one_of(name.bytes[at - 1], "_-."))
			return figure_unit_named(scan_from(name, at));
	return unit;
}

bool figure_is_time_unit(const struct figure_unit *unit)
{
	return unit && unit->scale == UNIT_DURATION;
}

static bool is_of_unit(char c)
{
	return is_letter(c) || c == '%' || (unsigned char)c >= 0x80;
}

static double take_number(struct text *text)
{
	double value = 0;
	double place = 1;
	size_t at = 0;

	for (; is_digit(scan_at(*text, at)); at++) {
		value = 10 * value + (text->bytes[at] - '0');
		if (scan_fits(scan_from(*text, at + 1), ",999") && !is_digit(scan_at(*text, at + 5)))
			at++; /* thousands */
	}
	if (scan_fits(scan_from(*text, at), ".9"))
		while (is_digit(scan_at(*text, ++at)))
			value += (place /= 10) * (text->bytes[at] - '0');
	*text = scan_from(*text, at);
	if (scan_fits(*text, "e-9") || scan_fits(*text, "e+9")) {
		const int sign = text->bytes[1] == '-' ? -1 : 1;

		*text = scan_from(*text, 2);
		value *= pow(10, sign * scan_integer(scan_take(text, is_digit), 2));
	}
	return value;
}

bool figure_read(struct figure *figure, struct text text)
{
	const struct text whole = text;

	if (!scan_fits(text, "9") && !scan_fits(text, ".9"))
		return false;
	figure->value = take_number(&text);
	while (scan_fits(text, "h9") || scan_fits(text, "m9")) {
		text = scan_from(text, 1);
		figure->value = 60 * figure->value + take_number(&text);
	}
	figure->digits = (struct text){ whole.bytes, whole.length - text.length };
	scan_take(&text, is_blank);

	const struct text name = scan_take(&text, is_of_unit);

	figure->unit =
		is_one_of(scan_at(text, 0), "=_") ? NULL : figure_unit_named(name); /* not the next key */
	return true;
}

float figure_quality(const struct figure *figure)
{
	const struct figure_unit *unit = figure->unit ? figure->unit : units;
	const double value = figure->value * unit->factor;

	if (unit->scale == UNIT_DURATION)
		return quality_of_rounded_duration(value, number_resolution(figure->digits) * unit->factor);
	return unit->scale == UNIT_SIZE ? quality_of_size(value) : quality_clamp((float)fmin(value, 1));
}

enum unit figure_scale(const struct figure *figure)
{
	return (figure->unit ? figure->unit : units)->scale;
}

struct text figure_unit_name(const struct figure *figure)
{
	return (figure->unit ? figure->unit : units)->name;
}
