#include "probes/log/matches.h"

#include "base/macros.h"
#include "base/report.h"
#include "probes/log/scan.h"
#include "wire/batch.h"

#include <errno.h>
#include <stdlib.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#define PLAIN_QUALITY 0.5f

/* A pattern that backtracks without end must not hold up the program that writes the log. */
enum { STEPS_MAX = 200000, HEAP_KIB_MAX = 1024, CONTEXT_SHOWN = 200 };

struct match {
	struct text type;
	pcre2_code *code;
	pcre2_match_data *data;
	pcre2_match_context *limits;
	size_t detail_group; /* or 0 */
	bool has_warned;
};

static void match_free(struct match *match)
{
	pcre2_match_context_free(match->limits);
	pcre2_match_data_free(match->data);
	pcre2_code_free(match->code);
	free(match);
}

static int compile(struct match *match, const char *pattern, struct problem *problem)
{
	PCRE2_UCHAR cause[128];
	size_t offset;
	int error;

	match->code = pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED,
	                            PCRE2_UTF | PCRE2_MATCH_INVALID_UTF, &error, &offset, NULL);
	if (!match->code) {
		pcre2_get_error_message(error, cause, sizeof(cause));
		return problem_set(problem, -EINVAL, "%s, at offset %zu of \"%s\"", (char *)cause, offset,
		                   pattern);
	}
	match->detail_group =
		(size_t)MAX(pcre2_substring_number_from_name(match->code, (PCRE2_SPTR) "detail"), 0);
	pcre2_jit_compile(match->code, PCRE2_JIT_COMPLETE); /* without it, matching is only slower */
	match->data = pcre2_match_data_create_from_pattern(match->code, NULL);
	match->limits = pcre2_match_context_create(NULL);
	if (!match->data || !match->limits)
		return problem_set(problem, -ENOMEM, "out of memory");
	pcre2_set_match_limit(match->limits, STEPS_MAX);
	pcre2_set_heap_limit(match->limits, HEAP_KIB_MAX);
	return 0;
}

int matches_add(struct matches *matches, const char *rule, struct problem *problem)
{
	const char *equals = strchrnul(rule, '=');
	const struct text type = text_trim((struct text){ rule, (size_t)(equals - rule) });

	if (!type.length || !*equals || !equals[1])
		return problem_set(problem, -EINVAL, "\"%s\" is not TYPE=REGEX", rule);
	if (type.length > WIRE_TEXT_MAX)
		return problem_set(problem, -EINVAL, "the type is longer than the limit of %d bytes",
		                   WIRE_TEXT_MAX);
	if (matches->count == MATCHES_MAX)
		return problem_set(problem, -EINVAL, "there are more than the limit of %d", MATCHES_MAX);

	struct match *match = calloc(1, sizeof(*match));

	if (!match)
		return problem_set(problem, -ENOMEM, "out of memory");
	match->type = type;

	const int error = compile(match, equals + 1, problem);

	if (error)
		match_free(match);
	else
		matches->all[matches->count++] = match;
	return error;
}

void matches_clear(struct matches *matches)
{
	while (matches->count)
		match_free(matches->all[--matches->count]);
}

/* An entry of the name table is the group's number in two bytes, and then its name. */
static const struct figure_unit *unit_of_group(const struct match *match, size_t group)
{
	uint32_t n_names, entry_size;
	PCRE2_SPTR entry;

	pcre2_pattern_info(match->code, PCRE2_INFO_NAMECOUNT, &n_names);
	pcre2_pattern_info(match->code, PCRE2_INFO_NAMEENTRYSIZE, &entry_size);
	pcre2_pattern_info(match->code, PCRE2_INFO_NAMETABLE, &entry);
	for (; n_names; n_names--, entry += entry_size)
		if ((size_t)(entry[0] << 8 | entry[1]) == group)
			return figure_find_unit(text_of((const char *)entry + 2));
	return NULL;
}

/* bytes=512, "took_us": 12, or Query_time: 0.5 */
static const struct figure_unit *unit_of_key(struct text before, const struct duration_rules *rules)
{
	while (is_one_of(scan_last(before), "=:\" "))
		before.length--;

	size_t start = before.length;

	while (is_of_name(scan_at(before, start - 1)))
		start--;

	const struct figure_unit *unit = duration_unit_of(scan_from(before, start), rules);

	if (unit)
		return unit;
	for (start = before.length; is_letter(scan_at(before, start - 1));)
		start--;
	return figure_find_unit(scan_from(before, start));
}

/* The first group that starts with a number, unless a later one is named for its unit. */
static bool find_figure(struct figure *figure, const struct match *match, struct text line, size_t n_groups,
                        const struct duration_rules *rules)
{
	const size_t *bounds = pcre2_get_ovector_pointer(match->data);
	bool is_found = false;

	for (size_t group = 1; group < n_groups; group++) {
		const size_t start = bounds[2 * group];
		const size_t end = bounds[2 * group + 1];
		struct figure found, in_line;

		if (group == match->detail_group || start >= end ||
		    !figure_read(&found, (struct text){ line.bytes + start, end - start }))
			continue;

		const struct figure_unit *named = unit_of_group(match, group);

		if (named)
			found.unit = named;
		if (!found.unit && figure_read(&in_line, scan_from(line, start)))
			found.unit = in_line.unit;
		if (!found.unit)
			found.unit = unit_of_key((struct text){ line.bytes, start }, rules);
		if (!is_found || named)
			*figure = found;
		is_found = true;
	}
	return is_found;
}

/* The line, from late enough that a note has room for that place in it. */
static struct text show_place(struct text line, size_t place)
{
	if (line.length <= WIRE_TEXT_MAX || place <= CONTEXT_SHOWN)
		return line;
	return scan_from(line, text_shorten(line, place - CONTEXT_SHOWN).length);
}

static struct text find_detail(const struct match *match, struct text line, size_t n_groups)
{
	const size_t *bounds = pcre2_get_ovector_pointer(match->data) + 2 * match->detail_group;

	if (!match->detail_group || match->detail_group >= n_groups || bounds[0] >= bounds[1])
		return text_of("");
	return text_shorten((struct text){ line.bytes + bounds[0], bounds[1] - bounds[0] }, DETAIL_MAX);
}

static void tell(struct match *match, struct text line, const struct duration_rules *rules,
                 const struct event_sink *event_sink)
{
	const int result = pcre2_match(match->code, (PCRE2_SPTR)line.bytes, line.length, 0, 0, match->data,
	                               match->limits);
	struct figure figure;

	if (result < 0) {
		if (result != PCRE2_ERROR_NOMATCH && !match->has_warned) {
			report("--match %.*s: the pattern is too costly on some lines, which count as no "
			       "match",
			       (int)match->type.length, match->type.bytes);
			match->has_warned = true;
		}
		return;
	}

	struct single_event event = { .type = match->type,
		                      .quality = PLAIN_QUALITY,
		                      .detail = find_detail(match, line, (size_t)result) };
	size_t place = pcre2_get_ovector_pointer(match->data)[0];

	if (find_figure(&figure, match, line, (size_t)result, rules)) {
		event.quality = figure_quality(&figure);
		event.unit = figure_scale(&figure);
		place = (size_t)(figure.digits.bytes - line.bytes);
	}
	event.note = show_place(line, place);
	event_sink->hear(event_sink->context, &event);
}

void matches_tell(const struct matches *matches, struct text line, const struct duration_rules *rules,
                  const struct event_sink *event_sink)
{
	for (size_t i = 0; i < matches->count; i++)
		tell(matches->all[i], line, rules, event_sink);
}
