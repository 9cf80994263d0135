#include "wire/statsd.h"

#include "base/macros.h"
#include "base/number.h"
#include "wire/batch.h"
#include "wire/quality.h"

enum metric { COUNTER, TIMER, GAUGE, SET, UNKNOWN };

/* "VALUES|METRIC[|FIELD]..." */
struct group {
	struct text values;
	enum metric metric;
	double rate;
};

/* Takes what is before the first of those bytes, and that byte, off the front of rest. Returns the byte, or
 * 0. */
static char take_until(struct text *rest, const char *ends, struct text *taken)
{
	size_t length = 0;

	while (length < rest->length && !(rest->bytes[length] && strchr(ends, rest->bytes[length])))
		length++;

	const bool is_ended = length < rest->length;

	*taken = (struct text){ rest->bytes, length };
	*rest = text_from(*rest, length + is_ended);
	return (char)(is_ended ? taken->bytes[length] : 0);
}

static enum metric metric_of(struct text name)
{
	static const struct {
		const char *name;
		enum metric metric;
	} metrics[] = { { "c", COUNTER }, { "ms", TIMER }, { "h", TIMER },
		        { "d", TIMER },   { "g", GAUGE },  { "s", SET } };

	for (size_t i = 0; i < COUNT_OF(metrics); i++)
		if (text_equal(name, text_of(metrics[i].name)))
			return metrics[i].metric;
	return UNKNOWN;
}

/* After the metric or the rate, a colon starts StatsD's next group. In any other field it is DogStatsD's
 * text. */
static bool take_group(struct text *rest, struct group *group)
{
	struct text field;

	*group = (struct group){ .rate = 1 };
	if (!take_until(rest, "|", &group->values))
		return false;

	char end = take_until(rest, "|:", &field);

	group->metric = metric_of(field);
	while (end == '|') {
		const bool is_rate = text_starts(*rest, "@");

		end = take_until(rest, is_rate ? "|:" : "|", &field);
		if (is_rate && number_parse(text_from(field, 1), &group->rate))
			return false;
	}
	return group->metric != UNKNOWN && group->rate > 0 && group->rate <= 1;
}

static bool read_sample(const struct group *group, struct statsd_sample *sample)
{
	double value = 0;

	if (group->metric != SET && number_parse(sample->value, &value))
		return false;
	sample->unit = group->metric == TIMER ? " ms" : "";
	sample->count = (group->metric == COUNTER ? fabs(value) : 1) / group->rate;
	if (group->metric == TIMER)
		sample->quality = quality_of_duration(value / 1000);
	else
		sample->quality = group->metric == GAUGE ? quality_of_size(fabs(value)) : 0.5F;
	return true;
}

/* Only checks, without a visitor. */
static bool read_line(struct text line, statsd_visitor *visit, void *context)
{
	struct statsd_sample sample;
	struct group group;

	if (!take_until(&line, ":", &sample.name) || !sample.name.length ||
	    sample.name.length > WIRE_TEXT_MAX)
		return false;
	do {
		if (!take_group(&line, &group))
			return false;
		for (bool has_more = true; has_more;) {
			has_more = take_until(&group.values, group.metric == SET ? "" : ":", &sample.value);
			if (!read_sample(&group, &sample))
				return false;
			if (visit)
				visit(context, &sample);
		}
	} while (line.length);
	return true;
}

size_t statsd_decode(struct text datagram, statsd_visitor *visit, void *context)
{
	size_t n_invalid = 0;
	struct text line;

	while (datagram.length) {
		take_until(&datagram, "\n", &line);
		line = text_trim(line);
		/* DogStatsD's events and service checks are not metrics. */
		if (!line.length || text_starts(line, "_e{") || text_starts(line, "_sc|"))
			continue;
		if (read_line(line, NULL, NULL))
			read_line(line, visit, context);
		else
			n_invalid++;
	}
	return n_invalid;
}
