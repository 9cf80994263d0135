#include "wire/statsd.h"

#include "base/macros.h"
#include "base/number.h"
#include "wire/batch.h"
#include "wire/quality.h"

/* A DogStatsD client's report on itself, in which every byte that it sent would count as an event. */
#define TELEMETRY_PREFIX "datadog.dogstatsd.client."

enum metric { COUNTER, TIMER, GAUGE, SET, UNKNOWN };

/* "VALUES|METRIC[|FIELD]..." */
struct group {
	struct text values;
	struct text tags; /* DogStatsD's */
	enum metric metric;
	double rate;
};

struct name {
	struct text head, tail; /* before and after the tags */
	struct text tags;
	const char *separator; /* of the tags */
};

struct tags {
	size_t length;
	char bytes[STATSD_TAGS_MAX];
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
	} metrics[] = { { "c", COUNTER }, { "ms", TIMER }, { "h", TIMER },  { "d", TIMER },
		        { "g", GAUGE },   { "s", SET },    { "m", COUNTER } };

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
		if (text_starts(field, "#"))
			group->tags = text_from(field, 1);
	}
	return group->metric != UNKNOWN && group->rate > 0 && group->rate <= 1;
}

static bool holds(struct text text, char byte)
{
	return text.length && memchr(text.bytes, byte, text.length);
}

/* Telegraf's a,k=v, Graphite's a;k=v, Librato's a#k=v and SignalFx's a[k=v]b. Without an equals sign the mark
 * belongs to the name, as in Users#show. */
static struct name split_name(struct text whole)
{
	struct name name = { .head = whole, .tail = text_of(""), .tags = text_of(""), .separator = "," };

	for (struct text rest = whole, passed; rest.length;) {
		const char mark = take_until(&rest, ",;#[", &passed);
		struct text after = rest;
		struct text tags;

		if (mark == '[' && !take_until(&after, "]", &tags))
			break;
		if (mark != '[') {
			take_until(&(struct text){ rest.bytes, rest.length }, ",;#[", &tags);
			after = text_of("");
		}
		if (holds(tags, '='))
			return (struct name){ { whole.bytes, whole.length - rest.length - 1 },
				              after,
				              mark == '[' ? tags : rest,
				              mark == ';' ? ";" : "," };
	}
	return name;
}

/* Returns whether there was a colon. */
static bool take_last_value(struct text *rest, struct text *value)
{
	const char *colon = memrchr(rest->bytes, ':', rest->length);

	if (!colon)
		return false;
	*value = text_from(*rest, (size_t)(colon + 1 - rest->bytes));
	rest->length -= value->length + 1;
	return true;
}

/* The first group's values come with the name still before them, and that may hold colons: db.host:5432:1|c.
 * A set's value may too. Only DogStatsD packs values, only those of timers, and it has no tags in a name. */
static bool take_name(struct group *group, struct name *name)
{
	const struct text all = group->values;
	struct text whole = all;
	struct text value;

	if (group->metric == SET ? !take_until(&group->values, ":", &whole)
	                         : !take_last_value(&whole, &value))
		return false;
	*name = split_name(whole);
	if (group->metric == TIMER && !name->tags.length) {
		for (struct text rest = whole;
		     take_last_value(&rest, &value) && !number_parse(value, &(double){ 0 });)
			whole = rest;
		name->head = whole;
	}
	group->values = text_from(all, whole.length + 1);

	const size_t length = name->head.length + name->tail.length;

	return length && length <= WIRE_TEXT_MAX;
}

static void add_tags(struct tags *tags, struct text list, const char *separator, char equals)
{
	for (struct text tag; list.length;) {
		take_until(&list, separator, &tag);
		if (!tag.length || tags->length + 1 + tag.length > sizeof(tags->bytes))
			continue;
		if (tags->length)
			tags->bytes[tags->length++] = ',';

		char *sign =
			memchr(memcpy(tags->bytes + tags->length, tag.bytes, tag.length), equals, tag.length);

		if (sign &&
		    !holds((struct text){ tag.bytes, (size_t)(sign - tags->bytes) - tags->length }, '='))
			*sign = '=';
		tags->length += tag.length;
	}
}

static bool read_sample(const struct group *group, struct statsd_sample *sample)
{
	sample->number = 0;
	if (group->metric != SET && number_parse(sample->value, &sample->number))
		return false;

	const double size = fabs(sample->number);

	sample->unit = group->metric == TIMER ? " ms" : "";
	sample->count = (group->metric == COUNTER ? size : 1) / group->rate;
	sample->is_gauge = group->metric == GAUGE;
	/* DogStatsD has no changes: its -3 is the level. */
	sample->is_change = sample->is_gauge && (text_starts(sample->value, "+") ||
	                                         (text_starts(sample->value, "-") && !group->tags.length));
	if (group->metric == TIMER)
		sample->quality = quality_of_duration(sample->number / 1000);
	else
		sample->quality = sample->is_gauge ? quality_of_size(size) : 0.5F;
	return true;
}

static bool read_group(struct group *group, const struct name *name, statsd_visitor *visit, void *context)
{
	struct statsd_sample sample = { .name = name->head };
	char joined[WIRE_TEXT_MAX];
	struct tags tags;

	tags.length = 0;
	if (visit) {
		add_tags(&tags, name->tags, name->separator, '=');
		add_tags(&tags, group->tags, ",", ':');
	}
	sample.tags = (struct text){ tags.bytes, tags.length };
	if (name->tail.length) {
		sample.name = text_copy(joined, name->head);
		sample.name.length += text_copy(joined + name->head.length, name->tail).length;
	}
	for (bool has_more = true; has_more;) {
		has_more = take_until(&group->values, group->metric == SET ? "" : ":", &sample.value);
		if (!read_sample(group, &sample))
			return false;
		if (visit)
			visit(context, &sample);
	}
	return true;
}

/* Only checks, without a visitor. */
static bool read_line(struct text line, statsd_visitor *visit, void *context)
{
	struct group group;
	struct name name;

	if (!take_group(&line, &group) || !take_name(&group, &name))
		return false;
	while (read_group(&group, &name, visit, context)) {
		if (!line.length)
			return true;
		if (!take_group(&line, &group))
			break;
	}
	return false;
}

size_t statsd_decode(struct text datagram, statsd_visitor *visit, void *context)
{
	size_t n_invalid = 0;
	struct text line;

	while (datagram.length) {
		take_until(&datagram, "\n", &line);
		line = text_trim(line);
		/* DogStatsD's events and service checks are not metrics. */
		if (!line.length || text_starts(line, "_e{") || text_starts(line, "_sc|") ||
		    text_starts(line, TELEMETRY_PREFIX))
			continue;
		if (read_line(line, NULL, NULL))
			read_line(line, visit, context);
		else
			n_invalid++;
	}
	return n_invalid;
}
