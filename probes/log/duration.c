#include "probes/log/duration.h"

#include "base/macros.h"
#include "probes/log/fields.h"
#include "probes/log/scan.h"

#include <errno.h>
#include <stdint.h>
#include <strings.h>

enum { PATH_SIZE = 128, DEPTH_MAX = 4 };

/* The best first. A name may also end in its unit, as duration_ms and elapsedMicros do. */
static const struct name {
	struct text key;
	const char *unit; /* or NULL if that depends on who wrote it */
} names[] = {
	{ TEXT("event.duration"), "ns" },    /* Elastic Common Schema */
	{ TEXT("latencies.request"), "ms" }, /* Kong */
	{ TEXT("request_time"), NULL },
	{ TEXT("requesttime"), NULL },
	{ TEXT("rt"), NULL },
	{ TEXT("duration"), NULL },
	{ TEXT("request_duration"), NULL },
	{ TEXT("latency"), NULL },
	{ TEXT("responsetime"), "ms" }, /* pino and Fastify */
	{ TEXT("response_time"), NULL },
	{ TEXT("elapsed"), NULL },
	{ TEXT("elapsed_time"), NULL },
	{ TEXT("time_taken"), NULL },
	{ TEXT("took"), NULL },
	{ TEXT("dur"), NULL },
	{ TEXT("upstream_response_time"), "s" }, /* nginx */
	{ TEXT("query_time"), "s" },             /* MySQL */
	{ TEXT("lock_time"), "s" },
};

/* Fields that give a logger away: all that are listed, each with a value that starts so. 9 is any digit,
 * and A a capital. */
static const struct writer {
	struct {
		const char *key, *start;
	} marks[3];
	const char *unit;
	double whole_min; /* if set, only for whole numbers from there up: smaller ones are milliseconds */
} writers[] = {
	{ { { "DownstreamStatus", "" } }, "ns", 0 },                             /* Traefik */
	{ { { "logger", "http.log." } }, "s", 0 },                               /* Caddy */
	{ { { "resp_headers", "" } }, "s", 0 },                                  /* Caddy's console */
	{ { { "latency_human", "" } }, "ns", 0 },                                /* Echo */
	{ { { "controller", "" }, { "action", "" } }, "ms", 0 },                 /* Rails' Lograge */
	{ { { "response_flags", "" } }, "ms", 0 },                               /* Envoy */
	{ { { "Elapsed", "" }, { "StatusCode", "" } }, "ms", 0 },                /* Serilog */
	{ { { "MessageTemplate", "" } }, "ms", 0 },                              /* Serilog */
	{ { { "level", "99" }, { "time", "" } }, "ms", 0 },                      /* pino and Bunyan */
	{ { { "level", "" }, { "time", "" }, { "message", "" } }, "ms", 0 },     /* zerolog */
	{ { { "level", "A" }, { "time", "9999-" }, { "msg", "" } }, "ns", 1e3 }, /* slog */
	{ { { "level", "" }, { "time", "9999-" }, { "msg", "" } }, "ns", 1e5 },  /* Logrus */
};

struct search {
	const struct duration_rules *rules;
	struct figure figure;
	size_t rank; /* of the figure: the lowest wins */
	unsigned char marks[COUNT_OF(writers)];
	char path[PATH_SIZE];
};

int duration_add_rule(struct duration_rules *rules, const char *rule, struct problem *problem)
{
	const char *colon = strrchr(rule, ':');

	if (!colon || colon == rule)
		return problem_set(problem, -EINVAL, "\"%s\" is not FIELD:UNIT", rule);

	const struct figure_unit *unit = figure_find_unit(text_of(colon + 1));

	if (!figure_is_time_unit(unit))
		return problem_set(problem, -EINVAL, "the unit \"%s\" is not ns, us, ms, s or min",
		                   colon + 1);
	if (colon - rule >= PATH_SIZE)
		return problem_set(problem, -EINVAL, "the field is longer than the limit of %d bytes",
		                   PATH_SIZE - 1);
	if (rules->count == DURATION_RULES_MAX)
		return problem_set(problem, -EINVAL, "there are more than the limit of %d",
		                   DURATION_RULES_MAX);
	rules->all[rules->count++] = (struct duration_rule){ { rule, (size_t)(colon - rule) }, unit };
	return 0;
}

static const struct figure_unit *unit_of_rule(struct text key, const struct duration_rules *rules)
{
	for (size_t i = 0; i < rules->count; i++)
		if (key.length == rules->all[i].field.length &&
		    !strncasecmp(key.bytes, rules->all[i].field.bytes, key.length))
			return rules->all[i].unit;
	return NULL;
}

/* Sets *unit if the name tells it. */
static const struct name *find_name(struct text key, const struct figure_unit **unit)
{
	for (const struct name *name = names; name < names + COUNT_OF(names); name++) {
		if (key.length < name->key.length ||
		    !scan_is((struct text){ key.bytes, name->key.length }, name->key))
			continue;

		const struct text end = scan_from(key, name->key.length);

		if (!end.length) {
			*unit = name->unit ? figure_find_unit(text_of(name->unit)) : NULL;
			return name;
		}

		const struct figure_unit *named =
			figure_unit_named(scan_from(end, is_one_of(end.bytes[0], "_-.")));

		if (figure_is_time_unit(named)) {
			*unit = named;
			return name;
		}
	}
	return NULL;
}

const struct figure_unit *duration_unit_of(struct text key, const struct duration_rules *rules)
{
	const struct figure_unit *unit = unit_of_rule(key, rules);

	if (!unit)
		find_name(key, &unit);
	return unit;
}

static void note_marks(struct search *search, struct text key, struct text value)
{
	for (size_t i = 0; key.length && i < COUNT_OF(writers); i++)
		for (size_t k = 0; k < COUNT_OF(writers[i].marks) && writers[i].marks[k].key; k++) {
			const char *start = writers[i].marks[k].start;

			if (key.bytes[0] == writers[i].marks[k].key[0] &&
			    text_equal(key, text_of(writers[i].marks[k].key)) &&
			    (*start == 'A' ? is_upper(scan_at(value, 0)) : scan_fits(value, start)))
				search->marks[i] |= (unsigned char)(1 << k);
		}
}

/* Where nothing tells the unit, servers write seconds with a fraction, and milliseconds without. */
static const char *unit_of_writer(const struct search *search)
{
	struct text digits = search->figure.digits;
	const bool is_whole = scan_take(&digits, is_digit).length && !digits.length;

	for (size_t i = 0; i < COUNT_OF(writers); i++) {
		const struct writer *writer = &writers[i];
		const int all = writer->marks[2].key ? 7 : writer->marks[1].key ? 3 : 1;

		if (search->marks[i] == all &&
		    (writer->whole_min <= 0 || (is_whole && search->figure.value >= writer->whole_min)))
			return writer->unit;
	}
	return is_whole ? "ms" : "s";
}

static void consider(struct search *search, struct text path, struct text key, struct text value,
                     bool is_data)
{
	struct figure figure;

	if (!figure_read(&figure, value) || (figure.unit && !figure_is_time_unit(figure.unit)))
		return;

	const struct figure_unit *unit = unit_of_rule(path, search->rules);
	size_t rank = 0;

	if (!unit) {
		unit = unit_of_rule(key, search->rules);
		rank = 1;
	}
	if (!unit) {
		const struct name *name = find_name(path, &unit);

		if (!name && !is_data && path.length != key.length)
			name = find_name(key, &unit);
		if (name)
			rank = 2 + (size_t)(name - names);
		else if (figure.unit && scan_is(path, text_of("service"))) /* Heroku's router */
			rank = 2 + COUNT_OF(names);
		else
			return;
	}
	if (rank >= search->rank)
		return;
	figure.unit = figure.unit ? figure.unit : unit;
	search->figure = figure;
	search->rank = rank;
}

/* The first `used` bytes of the search's path name the object. */
static void search_object(struct search *search, struct text object, size_t used, int depth, bool is_data)
{
	struct text key, value;

	for (object = scan_from(object, 1); fields_take_member(&object, &key, &value);) {
		const struct text path = { search->path, used + key.length };

		if (!depth)
			note_marks(search, key, value);
		if (path.length >= PATH_SIZE)
			continue;
		text_copy(search->path + used, key);
		search->path[path.length] = '.';
		if (!fields_is_object(value))
			consider(search, path, key, value, is_data);
		else if (depth < DEPTH_MAX)
			search_object(search, value, path.length + 1, depth + 1,
			              is_data || !fields_is_envelope(key));
	}
}

bool duration_find_field(struct figure *figure, struct text fields, const struct duration_rules *rules)
{
	struct search search = { .rules = rules, .rank = SIZE_MAX };
	const bool is_json = scan_at(fields, 0) == '{';
	struct text key, value;

	if (is_json)
		search_object(&search, fields, 0, 0, false);
	while (!is_json && fields_take_pair(&fields, &key, &value)) {
		/* In logfmt, Go's loggers write a duration with its unit, so a bare number is not theirs. */
		if (!text_equal(key, text_of("msg")))
			note_marks(&search, key, value);
		consider(&search, key, key, value, false);
	}
	if (search.rank == SIZE_MAX)
		return false;
	*figure = search.figure;
	if (!figure->unit)
		figure->unit = figure_find_unit(text_of(unit_of_writer(&search)));
	return true;
}

/* What is in quotes or brackets is one column. */
static struct text take_column(struct text *rest)
{
	const struct text closing = scan_at(*rest, 0) == '[' ? scan_find(*rest, "]") : text_of("");
	const struct text whole = *rest;

	if (scan_at(*rest, 0) == '"')
		return scan_quoted(rest);
	if (!closing.length)
		return scan_token(rest);
	*rest = scan_from(closing, 1);
	return (struct text){ whole.bytes + 1, whole.length - closing.length - 1 };
}

/* From 1, or "last". */
static struct text column_of(struct text line, struct text field)
{
	const bool is_last = text_equal(field, text_of("last"));
	const struct text digits = scan_take(&field, is_digit);
	int left = field.length || digits.length > 4 ? 0 : scan_integer(digits, 4);
	struct text column = { "", 0 };

	for (; (is_last || left > 0) && (scan_take(&line, is_blank), line.length); left--)
		column = take_column(&line);
	return left > 0 ? text_of("") : column;
}

bool duration_find_column(struct figure *figure, struct text line, const struct duration_rules *rules)
{
	for (size_t i = 0; i < rules->count; i++) {
		const struct text column = column_of(line, rules->all[i].field);
		struct figure found;

		if (!figure_read(&found, column))
			continue;
		if (!found.unit && found.digits.length == column.length)
			found.unit = rules->all[i].unit;
		if (figure_is_time_unit(found.unit)) {
			*figure = found;
			return true;
		}
	}
	return false;
}
