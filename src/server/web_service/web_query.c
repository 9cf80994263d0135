#include "server/web_service/web_query.h"

#include "base/clock.h"
#include "base/number.h"
#include "base/words.h"

#include <errno.h>
#include <math.h>

#define SECONDS_MAX 1e9
#define SINCE_MAX_S 3600

enum parameter { FROM, TO, SINCE, EFFECT, N_PARAMETERS };
enum { RANGE = 1 << FROM | 1 << TO };

static const char *const parameter_names[N_PARAMETERS] = { "from", "to", "since", "effect" };

static const struct route {
	const char *path;
	unsigned needed, optional; /* a bit for each parameter */
	size_t n_fields;
} routes[N_QUERY_KINDS] = {
	[QUERY_STATE] = { "/state", 0, 0, 0 },
	[QUERY_WHAT] = { "/what", 1 << SINCE, 0, 0 },
	[QUERY_LANES] = { "/lanes", RANGE, 0, 0 },
	[QUERY_REPORT] = { "/report", RANGE, 0, 0 },
	[QUERY_RECORDING] = { "/recording", RANGE, 0, 0 },
	[QUERY_SOUND] = { "/replay", RANGE, 1 << EFFECT, 0 },
	[QUERY_AUDITION] = { "/audition", 1 << EFFECT, 0, 0 },
	[QUERY_MUTE] = { "/mix/mute", 0, 0, 2 },
	[QUERY_SOLO] = { "/mix/solo", 0, 0, 2 },
	[QUERY_REMAP] = { "/mix/remap", 0, 0, 3 },
	[QUERY_RESTORE] = { "/mix/restore", 0, 0, 0 },
	[QUERY_CHANNEL] = { "/mix/channel", 0, 0, 3 },
	[QUERY_LOAD] = { "/preset/load", 0, 0, 1 },
	[QUERY_SAVE] = { "/preset/save", 0, 0, 1 },
};

/* Up to the separator, which is dropped. After the last part, rest has NULL bytes. */
static struct text take_part(struct text *rest, char separator)
{
	const char *end = rest->bytes ? memchr(rest->bytes, separator, rest->length) : NULL;
	const struct text part = { rest->bytes ? rest->bytes : "",
		                   end ? (size_t)(end - rest->bytes) : rest->length };

	*rest = end ? text_from(*rest, part.length + 1) : (struct text){ 0 };
	return part;
}

static int keep_field(char field[WEB_FIELD_MAX + 1], struct text text, struct problem *problem)
{
	if (text.length > WEB_FIELD_MAX)
		return problem_set(problem, -EINVAL, "a name holds %d bytes at most", WEB_FIELD_MAX);
	field[text_copy(field, text).length] = '\0';
	return 0;
}

static int read_parameter(struct web_query *query, enum parameter parameter, struct text value,
                          struct problem *problem)
{
	int64_t *const times[] = {
		[FROM] = &query->from_ns, [TO] = &query->to_ns, [SINCE] = &query->since_ns
	};
	const double most = parameter == SINCE ? SINCE_MAX_S : SECONDS_MAX;
	double seconds;

	if (parameter == EFFECT)
		return keep_field(query->field[0], value, problem);
	if (number_parse(value, &seconds) || seconds < 0 || seconds > most)
		return problem_set(problem, -EINVAL, "\"%s\" takes seconds from 0 to %.0f, not \"%.*s\"",
		                   parameter_names[parameter], most, WORD_QUOTED(value));
	*times[parameter] = llround(seconds * NS_PER_S);
	return 0;
}

static int read_parameters(struct web_query *query, const struct route *route, const char *string,
                           struct problem *problem)
{
	unsigned given = 0;

	for (struct text rest = text_of(string); rest.length;) {
		struct text value = take_part(&rest, '&');
		const struct text name = take_part(&value, '=');
		enum parameter parameter = 0;

		while (parameter < N_PARAMETERS && !text_equal(name, text_of(parameter_names[parameter])))
			parameter++;
		if (parameter == N_PARAMETERS ||
		    !((route->needed | route->optional) & ~given & 1U << parameter))
			return problem_set(problem, -EINVAL, "%s takes no %s\"%.*s\"", route->path,
			                   given >> parameter & 1 ? "second " : "", WORD_QUOTED(name));
		given |= 1U << parameter;
		if (read_parameter(query, parameter, value.bytes ? value : text_of(""), problem))
			return -EINVAL;
	}
	for (enum parameter parameter = 0; parameter < N_PARAMETERS; parameter++)
		if (route->needed & ~given & 1U << parameter)
			return problem_set(problem, -EINVAL, "%s needs \"%s\"", route->path,
			                   parameter_names[parameter]);
	if (given & RANGE && query->to_ns - query->from_ns < NS_PER_MS)
		return problem_set(problem, -EINVAL, "\"to\" must be later than \"from\"");
	if (query->kind == QUERY_SOUND && query->to_ns - query->from_ns > WEB_SOUND_MAX_S * NS_PER_S)
		return problem_set(problem, -EINVAL, "sound comes in pieces of %d s at most",
		                   WEB_SOUND_MAX_S);
	return 0;
}

static int read_fields(struct web_query *query, const struct route *route, struct text body,
                       struct problem *problem)
{
	size_t n_fields = 0;

	for (; n_fields < route->n_fields && body.bytes; n_fields++)
		if (keep_field(query->field[n_fields], take_part(&body, '\0'), problem))
			return -EINVAL;
	if (n_fields < route->n_fields || (n_fields ? body.bytes != NULL : body.length > 0))
		return problem_set(problem, -EINVAL, "%s takes %zu fields, parted by zero bytes", route->path,
		                   route->n_fields);
	if (query->kind >= QUERY_MUTE && query->kind <= QUERY_REMAP && !*query->field[0])
		return problem_set(problem, -EINVAL, "%s needs a type", route->path);
	return 0;
}

static int read_channel(struct web_query *query, struct problem *problem)
{
	const char *control = query->field[1];

	if (strcmp(control, "db") != 0 && strcmp(control, "mute") != 0 && strcmp(control, "solo") != 0)
		return problem_set(problem, -EINVAL, "a channel has db, mute and solo, and no \"%.*s\"",
		                   WORD_QUOTED(text_of(control)));
	if (number_parse(text_of(query->field[2]), &query->number))
		return problem_set(problem, -EINVAL, "%s takes a number, not \"%.*s\"", control,
		                   WORD_QUOTED(text_of(query->field[2])));
	return 0;
}

int web_query_parse(struct web_query *query, const struct web_request *request, struct problem *problem)
{
	*query = (struct web_query){ 0 };
	while (query->kind < N_QUERY_KINDS && strcmp(request->path, routes[query->kind].path) != 0)
		query->kind++;
	if (query->kind == N_QUERY_KINDS)
		return problem_set(problem, -ENOENT, "there is nothing at that path");

	const struct route *route = &routes[query->kind];

	if (request->is_post != web_query_is_order(query))
		return problem_set(problem, -EOPNOTSUPP, "%s takes a %s", route->path,
		                   request->is_post ? "GET" : "POST");
	if (request->is_post && !request->may_control)
		return problem_set(problem, -EACCES, "this link may only listen and look");

	int error = read_parameters(query, route, request->query, problem);

	if (!error)
		error = read_fields(query, route, (struct text){ request->body, request->body_length },
		                    problem);
	return error || query->kind != QUERY_CHANNEL ? error : read_channel(query, problem);
}
