#include "wire/statsd.h"

#include "base/macros.h"
#include "base/number.h"
#include "wire/batch.h"
#include "wire/quality.h"

#include <strings.h>

/* A DogStatsD client's report on itself, in which every byte that it sent would count as an event. */
#define TELEMETRY_PREFIX "datadog.dogstatsd.client."

enum { TAG_COUNT_MAX = 64 }; /* which bounds the cost of sorting */

enum metric { COUNTER, TIMER, HISTOGRAM, GAUGE, SET, UNKNOWN };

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
	size_t length, count;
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
	} metrics[] = { { "c", COUNTER }, { "ms", TIMER }, { "h", HISTOGRAM }, { "d", HISTOGRAM },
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
	if ((group->metric == TIMER || group->metric == HISTOGRAM) && !name->tags.length) {
		for (struct text rest = whole;
		     take_last_value(&rest, &value) && !number_parse(value, &(double){ 0 });)
			whole = rest;
		name->head = whole;
	}
	group->values = text_from(all, whole.length + 1);

	const size_t length = name->head.length + name->tail.length;

	return length && length <= WIRE_TEXT_MAX;
}

static bool is_before(struct text a, struct text b)
{
	const int order = memcmp(a.bytes, b.bytes, MIN(a.length, b.length));

	return order ? order < 0 : a.length < b.length;
}

/* In order, since a client may write the same tags in any. Each is followed by a comma. */
static void insert_tag(struct tags *tags, struct text tag)
{
	char *at = tags->bytes + tags->length;
	char *const end = at;

	while (at > tags->bytes) {
		char *comma = memrchr(tags->bytes, ',', (size_t)(at - 1 - tags->bytes));
		char *previous = comma ? comma + 1 : tags->bytes;

		if (!is_before(tag, (struct text){ previous, (size_t)(at - 1 - previous) }))
			break;
		at = previous;
	}
	memmove(at + tag.length + 1, at, (size_t)(end - at));
	*(char *)mempcpy(at, tag.bytes, tag.length) = ',';
	tags->length += tag.length + 1;
}

static void add_tags(struct tags *tags, struct text list, const char *separator, char equals)
{
	char copy[STATSD_TAGS_MAX];

	for (struct text tag; list.length && tags->count < TAG_COUNT_MAX;) {
		take_until(&list, separator, &tag);
		if (!tag.length || tags->length + 1 + tag.length > sizeof(tags->bytes))
			continue;
		tag = text_copy(copy, tag);

		char *sign = memchr(copy, equals, tag.length);

		if (sign && !holds((struct text){ copy, (size_t)(sign - copy) }, '='))
			*sign = '=';
		insert_tag(tags, tag);
		tags->count++;
	}
}

static bool ends_in_word(struct text name, const char *word)
{
	return name.length >= strlen(word) &&
	       !strncasecmp(name.bytes + name.length - strlen(word), word, strlen(word));
}

/* Only a timer says what it measures. A gauge may count anything, and a histogram is mostly of times. */
static enum unit unit_of(enum metric metric, struct text name)
{
	if (metric == TIMER)
		return UNIT_DURATION;
	if (metric != HISTOGRAM && metric != GAUGE)
		return UNIT_NONE;
	if (ends_in_word(name, "bytes"))
		return UNIT_SIZE;
	return metric == GAUGE || ends_in_word(name, "size") || ends_in_word(name, "count") ||
	                       ends_in_word(name, "length")
	               ? UNIT_NONE
	               : UNIT_DURATION;
}

static bool read_sample(const struct group *group, struct statsd_sample *sample)
{
	sample->number = 0;
	if (group->metric != SET && number_parse(sample->value, &sample->number))
		return false;

	const double size = fabs(sample->number);

	sample->unit = unit_of(group->metric, sample->name);
	sample->count = (group->metric == COUNTER ? size : 1) / group->rate;
	sample->is_gauge = group->metric == GAUGE;
	/* DogStatsD has no changes: its -3 is the level. */
	sample->is_change = sample->is_gauge && (text_starts(sample->value, "+") ||
	                                         (text_starts(sample->value, "-") && !group->tags.length));
	if (sample->unit == UNIT_DURATION)
		sample->quality = quality_of_rounded_duration(sample->number / 1000,
		                                              number_resolution(sample->value) / 1000);
	else
		sample->quality =
			sample->is_gauge || group->metric == HISTOGRAM ? quality_of_size(size) : 0.5F;
	return true;
}

static bool read_group(struct group *group, const struct name *name, statsd_visitor *visit, void *context)
{
	struct statsd_sample sample = { .name = name->head };
	char joined[WIRE_TEXT_MAX];
	struct tags tags;

	tags.length = tags.count = 0;
	if (visit) {
		add_tags(&tags, name->tags, name->separator, '=');
		add_tags(&tags, group->tags, ",", ':');
	}
	sample.tags = (struct text){ tags.bytes, tags.length ? tags.length - 1 : 0 };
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

struct text statsd_detail(const struct statsd_sample *sample)
{
	const struct text tags = sample->tags;
	const char *comma = tags.length > DETAIL_MAX ? memrchr(tags.bytes, ',', DETAIL_MAX + 1) : NULL;

	return text_shorten(tags, comma ? (size_t)(comma - tags.bytes) : DETAIL_MAX);
}
