#include "probes/prom/names.h"

static struct text without_total(struct text metric)
{
	if (metric.length > strlen("_total") && text_ends(metric, "_total"))
		metric.length -= strlen("_total");
	return metric;
}

struct metric_unit metric_unit_of(struct text metric)
{
	static const struct {
		const char *word;
		enum unit unit;
		double scale;
	} units[] = {
		{ "_seconds", UNIT_DURATION, 1 },
		{ "_milliseconds", UNIT_DURATION, 1e-3 },
		{ "_ms", UNIT_DURATION, 1e-3 },
		{ "_microseconds", UNIT_DURATION, 1e-6 },
		{ "_nanoseconds", UNIT_DURATION, 1e-9 },
		{ "_bytes", UNIT_SIZE, 1 },
		{ "_ratio", UNIT_SHARE, 1 },
		{ "_percent", UNIT_SHARE, 0.01 },
	};

	metric = without_total(metric);
	for (size_t i = 0; i < COUNT_OF(units); i++)
		if (text_ends(metric, units[i].word))
			return (struct metric_unit){ units[i].unit, units[i].scale, strlen(units[i].word) };
	return (struct metric_unit){ UNIT_NONE, 1, 0 };
}

float metric_quality(struct metric_unit unit, double value)
{
	value *= unit.scale;
	if (unit.unit == UNIT_SHARE)
		return (float)fmin(fmax(value, 0), 1);
	value = fmin(value, 1e30);
	return unit.unit == UNIT_DURATION ? quality_of_duration(value) : quality_of_size(value);
}

static struct text label_value(const struct sample *sample, const char *name)
{
	for (size_t i = 0; i < sample->n_labels; i++)
		if (text_equal(sample->labels[i].name, text_of(name)))
			return sample->labels[i].value;
	return text_of("");
}

/* Failed requests get a type of their own, since only a type has a sound. */
static const char *status_ending(const struct sample *sample)
{
	static const char *const names[] = { "code", "status", "status_code", "http_response_status_code" };

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		const struct text status = label_value(sample, names[i]);

		if (status.length == 3 && (*status.bytes == '4' || *status.bytes == '5'))
			return *status.bytes == '4' ? ".4xx" : ".5xx";
	}
	return "";
}

struct text metric_type(const struct sample *sample, char out[WIRE_TEXT_MAX])
{
	const struct metric_unit unit = metric_unit_of(sample->metric);
	const char *status = status_ending(sample);
	const char *step = "";
	struct text name = without_total(sample->metric);

	if (sample->kind == METRIC_COUNTER && (unit.unit == UNIT_DURATION || unit.unit == UNIT_SIZE)) {
		name.length -= unit.word_length;
		step = unit.unit == UNIT_DURATION ? ".ms" : ".kib";
	}
	name = text_copy(out, text_shorten(name, WIRE_TEXT_MAX - strlen(step) - strlen(status)));
	for (size_t i = 0; i < name.length; i++)
		if (out[i] == '_' || out[i] == ':')
			out[i] = '.';
	name.length += text_copy(out + name.length, text_of(step)).length;
	name.length += text_copy(out + name.length, text_of(status)).length;
	return name;
}

/* Returns the new length. A line break becomes a space. */
static size_t append_unescaped(char *out, size_t length, size_t size, struct text text)
{
	for (size_t i = 0; i < text.length && length < size; i++) {
		const bool is_escape = text.bytes[i] == '\\' && i + 1 < text.length;

		i += is_escape;
		out[length++] = (char)(is_escape && text.bytes[i] == 'n' ? ' ' : text.bytes[i]);
	}
	return length;
}

struct text metric_detail(const struct sample *sample, char out[DETAIL_MAX])
{
	char whole[DETAIL_MAX + 4]; /* with room to see where the last character ends */
	size_t length = 0;

	for (size_t i = 0; i < sample->n_labels; i++) {
		const struct label *label = &sample->labels[i];
		const struct text parts[] = { text_of(length ? " " : ""), label->name, text_of("="),
			                      label->value };

		for (size_t j = 0; label->value.length && j < COUNT_OF(parts); j++)
			length = append_unescaped(whole, length, sizeof(whole), parts[j]);
	}
	return length ? text_copy(out, text_shorten((struct text){ whole, length }, DETAIL_MAX))
	              : text_of("");
}

bool metric_is_idle_time(const struct sample *sample)
{
	return text_equal(label_value(sample, "mode"), text_of("idle"));
}
