#include "probes/log/prefix.h"

#include "base/macros.h"
#include "probes/log/scan.h"
#include "probes/log/stamp.h"

enum { PREFIXES_MAX = 8 };

/* One blank ends a prefix. Any more are the line's own indentation. */
static bool take_separator(struct text *rest)
{
	if (rest->length && rest->bytes[0] != ' ')
		return false;
	*rest = scan_from(*rest, 1);
	return true;
}

/* app[7]: or kernel: */
static bool is_tag(struct text token, bool needs_pid)
{
	if (scan_last(token) != ':' || (needs_pid && !text_ends(token, "]:")))
		return false;
	return (is_of_name(token.bytes[0]) || is_one_of(token.bytes[0], "/(")) &&
	       !level_of_word(scan_take(&token, is_of_name));
}

/* What syslog writes after the time: [HOST] [FACILITY.LEVEL] TAG[PID]: */
static bool take_origin(struct prefix *prefix, struct text *rest, bool needs_pid)
{
	struct text after = *rest;

	if (scan_at(after, 0) != ' ' || !is_of_name(scan_at(after, 1)))
		return false;

	const struct text first = scan_token(&after);
	struct text host = first;
	enum level level = LEVEL_NONE;

	if (!is_tag(first, true)) {
		if (level_of_word(scan_take(&host, is_of_name)) || host.length ||
		    text_equal(first, text_of("Caused")))
			return false;

		struct text tag = scan_token(&after);

		level = level_of_selector(tag);
		if (level)
			tag = scan_token(&after);
		if (!is_tag(tag, needs_pid))
			return false;
	}
	prefix->level = level ? level : prefix->level;
	*rest = scan_from(after, 1);
	return true;
}

/* RFC 5424 has - or any number of [id key="value"]. */
static void skip_structured_data(struct text *rest)
{
	scan_take(rest, is_blank);
	if (scan_at(*rest, 0) == '-')
		*rest = scan_from(*rest, 1);
	while (scan_at(*rest, 0) == '[') {
		while (rest->length && rest->bytes[0] != ']')
			if (rest->bytes[0] == '"')
				scan_quoted(rest);
			else
				*rest = scan_from(*rest, 1);
		*rest = scan_from(*rest, 1);
	}
}

/* <30>, and the rest of RFC 5424's header: 1 TIME HOST APP PID ID DATA */
static bool take_priority(struct prefix *prefix, struct text *rest)
{
	*rest = scan_from(*rest, 1);

	const struct text digits = scan_take(rest, is_digit);

	if (!digits.length || digits.length > 3 || scan_at(*rest, 0) != '>')
		return false;
	prefix->level = level_of_priority((unsigned)scan_integer(digits, 3));
	*rest = scan_from(*rest, 1);

	struct text after = *rest;

	if (scan_fits(after, "1 9999-") || text_starts(after, "1 - ")) {
		for (int i = 0; i < 6; i++)
			scan_token(&after);
		skip_structured_data(&after);
		take_separator(&after);
		*rest = text_without_bom(after);
	} else if (is_tag(scan_take(&after, is_filled), true)) {
		*rest = scan_from(after, 1);
	}
	return true;
}

/* May  1 12:00:00 from RFC 3164, or Wed 2024-05-01 12:00:00 UTC from journalctl -o short-full */
static bool take_syslog(struct prefix *prefix, struct text *rest)
{
	if (scan_at(*rest, 3) != ' ' || !stamp_is_calendar_word(scan_token(rest)))
		return false;

	const struct text day = scan_token(rest);

	if (!scan_fits(day, "9") || !scan_fits(scan_token(rest), "99:99:99"))
		return false;
	if (scan_fits(day, "9999-") && level_of_word(scan_token(rest)))
		return false;
	return take_origin(prefix, rest, false);
}

/* From rsyslog, journalctl -o short-iso, the CRI's files, or --timestamps of Docker and kubectl. */
static bool take_iso_time(struct prefix *prefix, struct text *rest)
{
	if (scan_at(*rest, 10) != 'T' || !scan_fits(*rest, "9999-99-99T99:99:99"))
		return false;

	const struct text time = scan_take(rest, is_filled);
	const bool has_nanoseconds = scan_fits(scan_from(time, 19), ".9999999"); /* as syslog never has */

	if ((text_starts(*rest, " stdout ") || text_starts(*rest, " stderr ")) &&
	    is_one_of(scan_at(*rest, 8), "FP") && (rest->length == 9 || rest->bytes[9] == ' ')) {
		*rest = scan_from(*rest, 10);
		return true;
	}
	if (memchr(time.bytes, '|', time.length))
		return false;
	if (take_origin(prefix, rest, has_nanoseconds))
		return true;
	prefix->ends_in_time = true;
	return take_separator(rest);
}

static bool is_of_seconds(char c)
{
	return is_digit(c) || c == '.';
}

/* journalctl -o short-unix */
static bool take_epoch_time(struct prefix *prefix, struct text *rest)
{
	return scan_at(*rest, 10) == '.' && scan_take(rest, is_of_seconds).length == 17 &&
	       take_origin(prefix, rest, false);
}

/* journalctl -o short-monotonic. The kernel's own lines start alike, but have no PID. */
static bool take_uptime(struct prefix *prefix, struct text *rest)
{
	*rest = scan_from(*rest, 1);
	scan_take(rest, is_blank);
	if (!scan_take(rest, is_digit).length || !scan_fits(*rest, ".999999]"))
		return false;
	*rest = scan_from(*rest, strlen(".999999]"));
	return take_origin(prefix, rest, true);
}

/* kubectl logs --prefix */
static bool take_pod(struct prefix *prefix, struct text *rest)
{
	(void)prefix;
	return text_starts(*rest, "[pod/") && scan_last(scan_token(rest)) == ']' && take_separator(rest);
}

static bool is_of_service(char c)
{
	return is_of_name(c) || c == '@';
}

/* "web-1  | " from Compose and Swarm */
static bool take_service(struct prefix *prefix, struct text *rest)
{
	const struct text name = scan_take(rest, is_of_service);

	(void)prefix;
	if (!scan_take(rest, is_blank).length || scan_at(*rest, 0) != '|' || level_of_word(name))
		return false;
	*rest = scan_from(*rest, 1);
	return take_separator(rest);
}

/* What follows logcat's level is a tag, which may hold blanks, and a colon. */
static bool take_logcat_tag(struct prefix *prefix, struct text *rest, const char *end)
{
	const enum level level = level_of_letter(scan_at(*rest, 0));
	const struct text found = scan_find(*rest, end);

	if (!level || !found.length)
		return false;
	prefix->level = level;
	prefix->is_level_own = true;
	*rest = scan_from(found, strlen(end));
	take_separator(rest);
	return true;
}

/* E/Tag(  123): */
static bool take_logcat_brief(struct prefix *prefix, struct text *rest)
{
	if (scan_at(*rest, 1) != '/')
		return false;

	struct text pid = scan_from(scan_find(*rest, "("), 1);

	scan_take(&pid, is_blank);
	return scan_take(&pid, is_digit).length && text_starts(pid, "):") &&
	       take_logcat_tag(prefix, rest, "):");
}

/* [2024-]05-01 12:00:00.123, and then either the brief form or [UID] PID TID E Tag: */
static bool take_logcat(struct prefix *prefix, struct text *rest)
{
	int n_numbers = 0;

	if (scan_at(*rest, 4) == '-')
		*rest = scan_from(*rest, 5);
	if (scan_at(*rest, 14) != '.' || !scan_fits(*rest, "99-99 99:99:99.999"))
		return false;
	*rest = scan_from(*rest, 14);
	scan_token(rest);
	for (struct text after = *rest; scan_is_number(scan_token(&after)); n_numbers++)
		*rest = after;
	scan_take(rest, is_blank);
	if (n_numbers < 2)
		return take_logcat_brief(prefix, rest);
	return scan_at(*rest, 1) == ' ' && take_logcat_tag(prefix, rest, ":");
}

/* Each may spoil rest if it returns false. */
static const struct {
	char first; /* 9 is any digit, and A any letter */
	bool (*take)(struct prefix *prefix, struct text *rest);
} kinds[] = {
	{ '<', take_priority }, { '9', take_iso_time },     { '9', take_epoch_time },
	{ '9', take_logcat },   { '[', take_pod },          { '[', take_uptime },
	{ 'A', take_syslog },   { 'A', take_logcat_brief }, { 'A', take_service },
};

static bool take_any(struct prefix *prefix, struct text *line)
{
	const char c = scan_at(*line, 0);
	const char first = (char)(is_digit(c) ? '9' : is_letter(c) ? 'A' : c);

#pragma GCC unroll 16 /* which makes the calls direct: every line comes through here */
	for (size_t i = 0; i < COUNT_OF(kinds); i++) {
		struct prefix found = { .level = prefix->level };
		struct text rest = *line;

		if (kinds[i].first == first && kinds[i].take(&found, &rest)) {
			*prefix = found;
			*line = rest;
			return true;
		}
	}
	return false;
}

struct text prefix_remove(struct prefix *prefix, struct text line)
{
	for (int i = 0; i < PREFIXES_MAX && !prefix->is_level_own && take_any(prefix, &line); i++)
		;
	return line;
}
