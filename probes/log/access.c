#include "probes/log/access.h"

#include "probes/log/scan.h"

static int status_of(struct text token)
{
	const int status = scan_integer(token, 3);

	return token.length == 3 && status >= 100 && status < 600 ? status : 0;
}

static void read_size(struct figure *figure, struct text text)
{
	if (figure_read(figure, text))
		figure->unit = figure_find_unit(text_of("bytes"));
}

/* Where nothing names the unit, servers write seconds with a fraction, and milliseconds without. */
static bool read_duration(struct figure *figure, struct text key, struct text value)
{
	if (!figure_read(figure, value))
		return false;
	if (!figure->unit)
		figure->unit = figure_find_unit(key);
	if (!figure->unit && scan_holds(figure->digits, ".") && !scan_is(key, text_of("responsetime")))
		figure->unit = figure_find_unit(text_of("s"));
	return true;
}

/* After the size come quoted headers, and then whatever the site has added. */
static void find_duration(struct figure *figure, struct text rest)
{
	while (scan_take(&rest, is_blank), rest.length) {
		if (rest.bytes[0] == '"') {
			scan_quoted(&rest);
			continue;
		}

		const struct text token = scan_token(&rest);
		struct fields fields = { 0 };
		struct figure found;

		fields_read_logfmt(&fields, token);
		if (read_duration(figure, fields.keys[FIELD_DURATION], fields.values[FIELD_DURATION]))
			return;
		if (read_duration(&found, text_of(""), token) && found.unit &&
		    scan_at(token, found.digits.length) != '.') { /* not an address */
			*figure = found;
			return;
		}
	}
}

void access_read_text(struct access *access, struct text line)
{
	const char *quote = memchr(line.bytes, '"', line.length);

	if (!quote)
		return;

	const size_t at = (size_t)(quote - line.bytes);
	struct text rest = scan_from(line, at);
	const struct text request = scan_quoted(&rest);
	const int status = status_of(scan_token(&rest));
	const bool is_common = scan_fits(scan_from(line, at - 6), "9999] ");

	/* The request of a client that spoke no HTTP can be anything. */
	if (!status || (!is_common && !scan_holds(request, " HTTP/")))
		return;
	*access = (struct access){ .status = status, .request = request, .is_common = is_common };
	read_size(&access->figure, scan_token(&rest));
	find_duration(&access->figure, rest);
}

void access_read_fields(struct access *access, const struct fields *fields)
{
	const int status = status_of(fields->values[FIELD_STATUS]);

	if (!status || !fields->values[FIELD_REQUEST].length)
		return;
	*access = (struct access){ .status = status, .request = fields->values[FIELD_REQUEST] };
	if (!read_duration(&access->figure, fields->keys[FIELD_DURATION], fields->values[FIELD_DURATION]))
		read_size(&access->figure, fields->values[FIELD_SIZE]);
}
