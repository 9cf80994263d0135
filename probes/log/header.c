#include "probes/log/header.h"

#include "base/macros.h"
#include "probes/log/scan.h"
#include "probes/log/stamp.h"

enum { TOKENS_MAX = 16 };

struct walk {
	struct text rest;
	int depth;          /* of brackets */
	bool has_time;      /* somewhere before */
	bool follows_time;  /* at once */
	bool has_slashes;   /* in its date, as from Go's log package, whose message follows at once */
	bool has_bare_name; /* one word that could have been prose was taken for a logger's name */
};

static bool is_opening(char c)
{
	return c == '[' || c == '<' || c == '(' || c == '|';
}

/* E0501 12:00:00.123456, from glog and klog. */
static enum level level_of_initial(struct text line)
{
	const struct text rest = scan_from(line, 1);

	if (!is_one_of(scan_at(line, 0), "IWEF") ||
	    !(scan_fits(rest, "9999 99:") || scan_fits(rest, "99999999 99:")))
		return LEVEL_NONE;
	return level_of_letter(line.bytes[0]);
}

static bool is_capitals(struct text word)
{
	return scan_take(&word, is_upper).length && !word.length;
}

/* Whether a column ends here, as a word in a sentence would not. */
static bool is_column_end(struct text rest)
{
	return text_starts(rest, "\t") || text_starts(rest, "  ") || text_starts(rest, " - ") ||
	       text_starts(rest, " |") || text_starts(rest, " : ");
}

/* [core:error], production.ERROR:, [main/WARN] and daemon.err */
static enum level level_at_end(const struct walk *walk, struct text token)
{
	const bool has_facility = text_starts(token, "daemon.") || text_starts(token, "user.") ||
	                          text_starts(token, "kern.") || text_starts(token, "auth");
	const size_t whole = token.length;

	while (is_one_of(scan_last(token), "]:"))
		token.length--;
	if (token.length == whole && !has_facility)
		return LEVEL_NONE;

	size_t at = token.length;

	while (is_letter(scan_at(token, at - 1)))
		at--;

	const struct text word = scan_from(token, at);
	const char before = scan_at(token, at - 1);

	if (is_one_of(before, ".:/[") &&
	    (is_capitals(word) || has_facility || (before != '.' && walk->has_time)))
		return level_of_word(word);
	return LEVEL_NONE;
}

static enum level level_of_token(const struct walk *walk, struct text token)
{
	struct text after = token;
	const bool is_opened = scan_take(&after, is_opening).length;
	const struct text word = scan_take(&after, is_letter);
	const char next = scan_at(after, 0);
	const enum level level = level_of_word(word);

	if (next == ':' && text_equal(word, text_of("LOG"))) /* PostgreSQL */
		return LEVEL_INFO;
	if (next == ']' && walk->has_time &&
	    (text_equal(word, text_of("Note")) || text_equal(word, text_of("System")))) /* MySQL */
		return LEVEL_INFO;
	if (next == ':' && text_equal(word, text_of("fail"))) /* .NET */
		return LEVEL_ERROR;
	if (!level)
		return level_at_end(walk, token);
	if (is_capitals(word))
		return !next || is_one_of(next, ":]>)|[/,+") ? level : LEVEL_NONE;
	if (walk->has_bare_name)
		return LEVEL_NONE;
	if (next)
		return is_one_of(next, ":[") || (is_opened && is_one_of(next, "]>|")) ? level : LEVEL_NONE;
	if (is_column_end(walk->rest) || text_starts(walk->rest, " ]") ||
	    (walk->follows_time && !walk->has_slashes && !is_upper(word.bytes[0])))
		return level;
	return LEVEL_NONE;
}

/* Whether the token may be part of a header: a time, a number, a name with punctuation, a column. */
static bool pass(struct walk *walk, struct text token)
{
	static const bool marks[256] = { ['"'] = true, ['['] = true, [']'] = true, [':'] = true };
	struct text after = token;
	const struct text word = scan_take(&after, is_letter);
	const bool is_inside = walk->depth > 0;

	walk->follows_time = false;
	for (size_t i = 0; i < after.length; i++) {
		const char c = after.bytes[i];

		if (!marks[(unsigned char)c])
			continue;
		if (c == '"' && !is_inside)
			return false;
		walk->depth += (c == '[') - (c == ']');
		walk->follows_time |=
			c == ':' && is_digit(scan_at(after, i - 1)) && is_digit(scan_at(after, i + 1));
	}
	walk->has_time |= walk->follows_time;
	walk->has_slashes |= scan_fits(token, "9999/");
	if (after.length || is_inside || is_column_end(walk->rest) || stamp_is_calendar_word(word))
		return true;
	if (is_capitals(word) && word.length <= 4 && (walk->has_time || word.length == 1))
		return true; /* a time zone */
	if (!walk->has_time || walk->has_slashes || walk->has_bare_name)
		return false;
	walk->has_bare_name = true;
	return true;
}

/* 2024-05-01 12:00:00.1234|ERROR|name|message has columns without blanks. */
static bool is_of_token(char c)
{
	return is_filled(c) && c != '|';
}

bool header_is_pair(struct text text)
{
	return scan_take(&text, is_of_name).length && scan_at(text, 0) == '=';
}

/* PostgreSQL ends its header, whatever a site puts in it, with capitals, a colon and two blanks. */
static struct text postgres_label(struct text token, struct text rest)
{
	if (scan_last(token) != ':' || !text_starts(rest, "  "))
		return text_of("");

	size_t at = --token.length;

	while (is_upper(scan_at(token, at - 1)))
		at--;
	return scan_from(token, at);
}

static bool is_detail(struct text label)
{
	static const char *const labels[] = { "DETAIL", "STATEMENT", "HINT", "CONTEXT", "QUERY", "LOCATION" };

	for (size_t i = 0; i < COUNT_OF(labels); i++)
		if (text_equal(label, text_of(labels[i])))
			return true;
	return false;
}

/* Brackets part columns too, as in [2024-05-01T12:00:00,123][ERROR][name]. */
static struct text take_token(struct walk *walk)
{
	struct text token = scan_take(&walk->rest, is_of_token);

	if (walk->depth > 0 || scan_at(token, 0) == '[') {
		const size_t n_after = scan_from(scan_find(token, "]["), 1).length;

		token.length -= n_after;
		walk->rest = (struct text){ walk->rest.bytes - n_after, walk->rest.length + n_after };
	}
	return token;
}

static void keep_token(struct header *header, const struct walk *walk, struct text token, enum level level)
{
	if (level) {
		header->level_token = token;
		header->after_level = walk->rest;
	} else if (walk->has_time) {
		header->before_level = token;
	}
}

enum level header_find_level(struct header *header, struct text line, bool follows_time)
{
	const bool has_equals = memchr(line.bytes, '=', line.length);
	struct walk walk = { .rest = line, .has_time = follows_time, .follows_time = follows_time };
	enum level level = level_of_initial(line);

	for (int i = 0; !level && i < TOKENS_MAX; i++) {
		scan_take(&walk.rest, is_blank);
		if (scan_at(walk.rest, 0) == '|') {
			walk.rest = scan_from(walk.rest, 1);
			continue;
		}

		const struct text here = walk.rest;
		const struct text token = take_token(&walk);

		if (!token.length)
			break;
		if (has_equals && !header->pairs.length && header_is_pair(token))
			header->pairs = here;
		if (token.length == 1 && token.bytes[0] == '-') { /* Python's usual separator */
			walk.follows_time = false;
			continue;
		}
		level = level_of_token(&walk, token);

		const struct text label = level ? text_of("") : postgres_label(token, walk.rest);

		if (label.length && is_detail(label)) {
			header->is_detail = true;
			break;
		}
		if (label.length > 1)
			level = level_of_value(label);
		keep_token(header, &walk, token, level);
		if (!level && !pass(&walk, token))
			break;
	}
	return level;
}
