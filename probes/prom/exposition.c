#include "probes/prom/exposition.h"

#include "base/number.h"

#include <errno.h>
#include <math.h>

void exposition_init(struct exposition *exposition, struct text page)
{
	*exposition = (struct exposition){ .rest = page.length ? text_without_bom(page) : page };
}

static bool is_blank(char byte)
{
	return byte == ' ' || byte == '\t';
}

static bool is_of_word(char byte)
{
	return !is_blank(byte);
}

static bool is_of_name(char byte)
{
	return (byte >= 'a' && byte <= 'z') || byte == '_' || (byte >= '0' && byte <= '9') ||
	       (byte >= 'A' && byte <= 'Z') || byte == ':' || byte == '.';
}

static inline struct text take_while(struct text *text, bool (*belongs)(char))
{
	struct text taken = { text->bytes, 0 };

	while (taken.length < text->length && belongs(text->bytes[taken.length]))
		taken.length++;
	*text = text_from(*text, taken.length);
	return taken;
}

static struct text take_word(struct text *text)
{
	take_while(text, is_blank);
	return take_while(text, is_of_word);
}

/* Takes the mark and the blanks before it, or nothing. */
static bool take_mark(struct text *text, char mark)
{
	struct text rest = *text;

	take_while(&rest, is_blank);
	if (!rest.length || *rest.bytes != mark)
		return false;
	*text = text_from(rest, 1);
	return true;
}

static bool take_quoted(struct text *text, struct text *value)
{
	if (!take_mark(text, '"'))
		return false;
	for (size_t i = 0; i < text->length; i += text->bytes[i] == '\\' ? 2 : 1) {
		if (text->bytes[i] == '"') {
			*value = (struct text){ text->bytes, i };
			*text = text_from(*text, i + 1);
			return true;
		}
	}
	return false;
}

static bool read_value(struct text text, double *value)
{
	if (!memchr(text.bytes, ',', text.length) && !number_parse(text, value))
		return true;

	const bool is_negative = take_mark(&text, '-');

	if (!is_negative)
		take_mark(&text, '+');
	*value = text_is_word(text, "nan") ? NAN : is_negative ? -INFINITY : INFINITY;
	return text_is_word(text, "nan") || text_is_word(text, "inf") || text_is_word(text, "infinity");
}

static const char *read_labels(struct text *line, struct sample *sample)
{
	while (!take_mark(line, '}')) {
		if (sample->n_labels == SAMPLE_LABELS_MAX)
			return "more than 64 labels";

		struct label *label = &sample->labels[sample->n_labels++];

		take_while(line, is_blank);
		label->name = take_while(line, is_of_name);
		if (!label->name.length || !take_mark(line, '=') || !take_quoted(line, &label->value))
			return "a label is not NAME=\"VALUE\"";
		if (!take_mark(line, ','))
			return take_mark(line, '}') ? NULL : "the labels are not closed";
	}
	return NULL;
}

const char *exposition_read_series(struct text *line, struct sample *sample)
{
	sample->n_labels = 0;
	sample->metric = take_while(line, is_of_name);
	if (!sample->metric.length)
		return "no metric's name";

	const char *fault = take_mark(line, '{') ? read_labels(line, sample) : NULL;

	sample->series = (struct text){ sample->metric.bytes, (size_t)(line->bytes - sample->metric.bytes) };
	return fault;
}

static void read_comment(struct exposition *exposition, struct text line)
{
	static const char *const names[] = {
		[METRIC_UNTYPED] = "untyped",     [METRIC_COUNTER] = "counter", [METRIC_GAUGE] = "gauge",
		[METRIC_HISTOGRAM] = "histogram", [METRIC_SUMMARY] = "summary",
	};

	if (!text_equal(take_word(&line), text_of("TYPE")))
		return;
	exposition->family = take_word(&line);

	const struct text kind = take_word(&line);

	exposition->family_kind = text_is_word(kind, "unknown") ? METRIC_UNTYPED : METRIC_OTHER;
	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (text_is_word(kind, names[i]))
			exposition->family_kind = (enum metric_kind)i;
}

static const char *take_bound(struct sample *sample)
{
	for (size_t i = 0; i < sample->n_labels; i++) {
		if (!text_is_word(sample->labels[i].name, "le"))
			continue;
		if (!read_value(sample->labels[i].value, &sample->bound) || isnan(sample->bound))
			break;
		sample->labels[i] = sample->labels[--sample->n_labels];
		return NULL;
	}
	return "a bucket has no number as its \"le\"";
}

static const char *place_in_family(const struct exposition *exposition, struct sample *sample)
{
	const struct text family = exposition->family;
	const enum metric_kind kind = exposition->family_kind;

	sample->kind = METRIC_UNTYPED;
	sample->part = PART_VALUE;
	if (!family.length || sample->metric.length < family.length ||
	    memcmp(sample->metric.bytes, family.bytes, family.length) != 0)
		return NULL;

	const struct text suffix = text_from(sample->metric, family.length);

	if (kind == METRIC_HISTOGRAM || kind == METRIC_SUMMARY) {
		if (text_is_word(suffix, "_sum"))
			sample->part = PART_SUM;
		else if (text_is_word(suffix, "_count"))
			sample->part = PART_COUNT;
		else if (text_is_word(suffix, "_bucket") && kind == METRIC_HISTOGRAM)
			sample->part = PART_BUCKET;
		if (sample->part != PART_VALUE) {
			sample->kind = kind;
			sample->metric.length = family.length;
		} else if (!suffix.length) {
			sample->kind = METRIC_OTHER;
		}
	} else if (!suffix.length || (kind == METRIC_COUNTER && text_is_word(suffix, "_total"))) {
		sample->kind = kind;
	}
	if (text_is_word(suffix, "_created") || (kind == METRIC_OTHER && text_is_word(suffix, "_info")))
		sample->kind = METRIC_OTHER;
	return sample->part == PART_BUCKET ? take_bound(sample) : NULL;
}

/* A timestamp or an exemplar may follow the value. */
static const char *read_sample(const struct exposition *exposition, struct text line, struct sample *sample)
{
	const char *fault = exposition_read_series(&line, sample);

	if (fault)
		return fault;
	if (!read_value(take_word(&line), &sample->value))
		return "the value is not a number";
	return place_in_family(exposition, sample);
}

int exposition_next(struct exposition *exposition, struct sample *sample, struct problem *problem)
{
	while (exposition->rest.length) {
		const struct text rest = exposition->rest;
		const char *end = memchr(rest.bytes, '\n', rest.length);
		const size_t length = end ? (size_t)(end - rest.bytes) + 1 : rest.length;
		struct text line = text_trim((struct text){ rest.bytes, length });

		exposition->rest = text_from(rest, length);
		exposition->line_number++;
		if (take_mark(&line, '#')) {
			read_comment(exposition, line);
		} else if (line.length) {
			const char *fault = read_sample(exposition, line, sample);

			return fault ? problem_set(problem, -EINVAL, "line %zu: %s", exposition->line_number,
			                           fault)
			             : 1;
		}
	}
	return 0;
}
