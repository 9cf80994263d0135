#include "probes/log/access.h"

#include "base/macros.h"
#include "probes/log/scan.h"

/* A line, and its parts around the first quotation mark. */
struct parts {
	struct text line, before, quoted, after;
	const struct duration_rules *rules;
};

static void read_in(struct figure *figure, struct text text, const char *unit)
{
	if (figure_read(figure, text))
		figure->unit = figure_unit_named(text_of(unit));
}

/* A duration that names its unit. */
static bool read_duration(struct figure *figure, struct text text)
{
	struct figure found;

	scan_take(&text, is_blank);
	if (!figure_read(&found, text) || !figure_is_time_unit(found.unit))
		return false;
	*figure = found;
	return true;
}

static bool find_duration(struct figure *figure, struct text rest)
{
	for (; rest.length; scan_token(&rest))
		if (read_duration(figure, rest))
			return true;
	return false;
}

static bool is_fraction(struct text token)
{
	if (!scan_take(&token, is_digit).length || !scan_fits(token, ".9"))
		return false;
	token = scan_from(token, 1);
	scan_take(&token, is_digit);
	return !token.length || text_equal(token, text_of(","));
}

/* After the size come two quoted headers, and then whatever the site has added. */
static void read_additions(struct figure *figure, struct text rest, const struct duration_rules *rules)
{
	int n_quoted = 0;

	if (memchr(rest.bytes, '=', rest.length) && duration_find_field(figure, rest, rules))
		return;
	while (scan_take(&rest, is_blank), rest.length) {
		const struct text here = rest;
		const bool is_quoted = rest.bytes[0] == '"';
		const struct text token = is_quoted ? scan_quoted(&rest) : scan_token(&rest);

		if (is_quoted && ++n_quoted <= 2)
			continue;
		if (!is_quoted && (rest.length || !is_fraction(token)) && read_duration(figure, here))
			return;
		if (is_fraction(token)) {
			read_in(figure, token, "s");
			return;
		}
	}
}

/* [TIME] "GET / HTTP/1.1" 200 FLAGS [Istio's details] RECEIVED SENT MILLISECONDS */
static bool read_envoy(struct access *access, const struct parts *parts)
{
	struct text rest = parts->after;

	if (!scan_fits(parts->before, "[9999-99-99T") || !text_ends(parts->before, "] "))
		return false;
	access->status = fields_status_of(scan_token(&rest));
	if (scan_fits(scan_token(&rest), "9"))
		return false;
	for (int n_numbers = 0; scan_take(&rest, is_blank), rest.length;) {
		const struct text token = rest.bytes[0] == '"' ? scan_quoted(&rest) : scan_token(&rest);

		n_numbers = scan_is_number(token) ? n_numbers + 1 : 0;
		if (n_numbers == 3) {
			read_in(&access->figure, token, "ms");
			access->has_no_level = true;
			return true;
		}
	}
	return false;
}

/* ... "GET / HTTP/1.1" 200 512 ..., from nginx, Apache, Traefik and many more */
static bool read_common(struct access *access, const struct parts *parts)
{
	struct text rest = parts->after;

	access->status = fields_status_of(scan_token(&rest));
	if (!access->status)
		return false;
	access->has_no_level = scan_fits(scan_from(parts->before, parts->before.length - 6), "9999] ");
	/* The request of a client that spoke no HTTP can be anything. */
	if (!access->has_no_level && !scan_holds(parts->quoted, " HTTP/"))
		return false;

	const struct text size = scan_token(&rest);

	if (!is_fraction(size) && (scan_is_number(size) || !read_duration(&access->figure, size)))
		read_in(&access->figure, size, "bytes");
	else if (is_fraction(size)) /* in place of the size */
		rest = (struct text){ size.bytes, size.length + rest.length };
	if (text_equal(size, text_of("-"))) /* no bytes */
		access->figure.unit = figure_unit_named(text_of("bytes"));
	read_additions(&access->figure, rest, parts->rules);
	return true;
}

/* "GET / HTTP/1.1" from ADDRESS - 200 12B in 1.2ms */
static bool read_chi(struct access *access, const struct parts *parts)
{
	struct text rest = parts->after;

	if (!text_starts(rest, " from "))
		return false;
	for (int i = 0; i < 3; i++)
		scan_token(&rest);
	access->status = fields_status_of(scan_token(&rest));
	return find_duration(&access->figure, rest);
}

static bool is_of_timer(char c)
{
	return is_digit(c) || c == '-' || c == '+';
}

/* ... 10/0/30/69/109 503 2750 ... "GET / HTTP/1.1", where the last timer is the total */
static bool read_haproxy(struct access *access, const struct parts *parts)
{
	if (scan_last(parts->before) != ' ')
		return false;
	for (struct text rest = parts->before; rest.length;) {
		struct text token = scan_token(&rest);
		int n_slashes = 0;

		for (; n_slashes < 4 && scan_take(&token, is_of_timer).length && scan_at(token, 0) == '/';
		     n_slashes++)
			token = scan_from(token, 1);
		token = scan_from(token, scan_at(token, 0) == '+');
		if (n_slashes == 4 && scan_is_number(token)) {
			access->status = fields_status_of(scan_token(&rest));
			read_in(&access->figure, token, "ms");
			return true;
		}
	}
	return false;
}

/* ... 0.000 0.048 0.000 200 200 34 366 "GET ...", where the second time is the target's, or else -1 */
static bool read_aws_balancer(struct access *access, const struct parts *parts)
{
	struct text last[7] = { 0 };
	size_t count = 0;

	if (!scan_fits(scan_from(parts->before, parts->before.length - 2), "9 "))
		return false;
	for (struct text rest = parts->before; rest.length > 1;)
		last[count++ % COUNT_OF(last)] = scan_token(&rest);

	const struct text time = last[(count + 1) % COUNT_OF(last)];

	if (count < COUNT_OF(last) || (!is_fraction(time) && !text_equal(time, text_of("-1"))))
		return false;
	access->status = fields_status_of(last[(count + 3) % COUNT_OF(last)]);
	read_in(&access->figure, time, "s");
	return scan_holds(parts->quoted, " HTTP/");
}

/* TIME | 200 | 1.2ms | ADDRESS | GET "/", from Gin and Fiber */
static bool read_gin(struct access *access, const struct parts *parts)
{
	struct text rest = scan_from(scan_find(parts->line, "|"), 1);

	if (!rest.length)
		return false;
	access->status = fields_status_of(scan_token(&rest));
	if (!text_equal(scan_token(&rest), text_of("|")) || !read_duration(&access->figure, rest))
		return false;
	for (int i = 0; i < 2; i++)
		rest = scan_from(scan_find(rest, "|"), 1);
	access->request = text_trim(rest);
	access->has_no_level = text_starts(parts->line, "[GIN]");
	return true;
}

static bool is_method(struct text word)
{
	static const char *const methods[] = { "GET", "POST", "PUT", "DELETE", "PATCH", "HEAD", "OPTIONS" };

	for (size_t i = 0; i < COUNT_OF(methods); i++)
		if (text_equal(word, text_of(methods[i])))
			return true;
	return false;
}

/* GET /a 200 3.4 ms, from Morgan, Koa, Next.js, Serilog and ASP.NET. Prose has no duration. */
static bool read_unquoted(struct access *access, const struct parts *parts)
{
	struct text rest = parts->before;
	struct text method;

	if (!memchr(rest.bytes, '/', rest.length))
		return false;
	do
		method = scan_token(&rest);
	while (method.length && !(is_upper(method.bytes[0]) && is_method(method)));

	const struct text path = scan_token(&rest);

	if (scan_at(path, 0) != '/' && !text_starts(path, "http"))
		return false;
	access->request = (struct text){ method.bytes, (size_t)(path.bytes - method.bytes) + path.length };
	for (int i = 0; i < 4 && !access->status; i++) {
		const struct text token = scan_token(&rest);

		access->status = fields_status_of(token);
		if (!access->status && !text_starts(token, "HTTP/") && !text_starts(token, "-") &&
		    !text_equal(token, text_of("responded")))
			return false;
	}
	return find_duration(&access->figure, rest);
}

/* Rails' Completed 200 OK in 58ms (Views: ...), and Phoenix's Sent 200 in 3ms */
static bool read_completion(struct access *access, const struct parts *parts)
{
	if (!is_one_of(scan_last(parts->line), "s)"))
		return false;

	struct text rest = scan_find(parts->line, "Completed ");

	if (!rest.length)
		rest = scan_find(parts->line, "Sent ");
	scan_token(&rest);
	access->status = fields_status_of(scan_token(&rest));
	access->request = text_of("");
	/* Completed 200 jobs in 3s is no request. */
	if (!is_upper(scan_at(rest, 1)) && !text_starts(rest, " in "))
		return false;
	return read_duration(&access->figure, scan_from(scan_find(rest, " in "), 4));
}

/* Each may spoil access if it returns false. */
static const struct {
	bool is_quoted; /* its request is */
	bool (*read)(struct access *access, const struct parts *parts);
} formats[] = {
	{ true, read_envoy },     { true, read_common },       { true, read_chi },
	{ true, read_haproxy },   { true, read_aws_balancer }, { false, read_gin },
	{ false, read_unquoted }, { false, read_completion },
};

void access_read_text(struct access *access, struct text line, const struct duration_rules *rules)
{
	const char *quote = memchr(line.bytes, '"', line.length);
	struct parts parts = { .line = line, .before = line, .quoted = { "", 0 }, .rules = rules };

	if (quote) {
		parts.before.length = (size_t)(quote - line.bytes);
		parts.after = scan_from(line, parts.before.length);
		if (scan_last(parts.before) == '=' && !is_upper(scan_at(parts.after, 1)))
			return; /* logfmt's message */
		parts.quoted = scan_quoted(&parts.after);
	}
#pragma GCC unroll 16 /* which makes the calls direct: every line comes through here */
	for (size_t i = 0; i < COUNT_OF(formats); i++) {
		if (formats[i].is_quoted && !quote)
			continue;

		struct access found = { .request = parts.quoted };

		if (formats[i].read(&found, &parts) && found.status) {
			*access = found;
			if (rules->count)
				duration_find_column(&access->figure, line, rules);
			return;
		}
	}
}

void access_read_fields(struct access *access, const struct fields *fields, struct text line,
                        const struct duration_rules *rules)
{
	if (!fields->values[FIELD_STATUS].length)
		return;

	struct access found = { .status = fields_status_of(fields->values[FIELD_STATUS]),
		                .request = fields->values[FIELD_REQUEST],
		                .method = fields->values[FIELD_METHOD] };
	const bool has_duration = duration_find_field(&found.figure, line, rules);

	/* A job has a status too, and may have a duration. */
	if (!found.request.length && !(has_duration && fields->is_status_of_reply))
		return;
	if (!has_duration)
		read_in(&found.figure, fields->values[FIELD_SIZE], "bytes");
	*access = found;
}
