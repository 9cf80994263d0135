#include "probes/log/level.h"

#include "base/macros.h"
#include "probes/log/scan.h"

/* The commonest first. */
static const struct {
	struct text word;
	enum level level;
} words[] = {
	{ TEXT("info"), LEVEL_INFO },        { TEXT("debug"), LEVEL_DEBUG },
	{ TEXT("error"), LEVEL_ERROR },      { TEXT("warn"), LEVEL_WARN },
	{ TEXT("warning"), LEVEL_WARN },     { TEXT("wrn"), LEVEL_WARN },
	{ TEXT("trace"), LEVEL_TRACE },      { TEXT("trc"), LEVEL_TRACE },
	{ TEXT("trac"), LEVEL_TRACE },       { TEXT("trce"), LEVEL_TRACE },
	{ TEXT("finer"), LEVEL_TRACE },      { TEXT("finest"), LEVEL_TRACE },
	{ TEXT("silly"), LEVEL_TRACE },      { TEXT("dbg"), LEVEL_DEBUG },
	{ TEXT("debu"), LEVEL_DEBUG },       { TEXT("dbug"), LEVEL_DEBUG },
	{ TEXT("fine"), LEVEL_DEBUG },       { TEXT("verbose"), LEVEL_DEBUG },
	{ TEXT("vrb"), LEVEL_DEBUG },        { TEXT("inf"), LEVEL_INFO },
	{ TEXT("information"), LEVEL_INFO }, { TEXT("informational"), LEVEL_INFO },
	{ TEXT("notice"), LEVEL_INFO },      { TEXT("err"), LEVEL_ERROR },
	{ TEXT("erro"), LEVEL_ERROR },       { TEXT("eror"), LEVEL_ERROR },
	{ TEXT("severe"), LEVEL_ERROR },     { TEXT("dpanic"), LEVEL_ERROR },
	{ TEXT("fatal"), LEVEL_FATAL },      { TEXT("fata"), LEVEL_FATAL },
	{ TEXT("ftl"), LEVEL_FATAL },        { TEXT("panic"), LEVEL_FATAL },
	{ TEXT("pani"), LEVEL_FATAL },       { TEXT("crit"), LEVEL_FATAL },
	{ TEXT("critical"), LEVEL_FATAL },   { TEXT("alert"), LEVEL_FATAL },
	{ TEXT("emerg"), LEVEL_FATAL },      { TEXT("emergency"), LEVEL_FATAL },
};

enum level level_of_word(struct text word)
{
	if (word.length < 3)
		return LEVEL_NONE;

	const int initial = word.bytes[0] | 0x20;

	for (size_t i = 0; i < COUNT_OF(words); i++)
		if (words[i].word.bytes[0] == initial && scan_is(word, words[i].word))
			return words[i].level;
	return LEVEL_NONE;
}

enum level level_of_letter(char letter)
{
	static const char letters[] = "VDIWEFA";
	static const enum level levels[] = { LEVEL_TRACE, LEVEL_DEBUG, LEVEL_INFO, LEVEL_WARN,
		                             LEVEL_ERROR, LEVEL_FATAL, LEVEL_FATAL };

	return is_one_of(letter, letters) ? levels[strchr(letters, letter) - letters] : LEVEL_NONE;
}

enum level level_of_selector(struct text selector)
{
	static const char *const facilities[] = { "daemon", "user", "kern",   "auth", "authpriv",
		                                  "cron",   "mail", "syslog", "local" };
	const struct text facility = scan_take(&selector, is_letter);

	scan_take(&selector, is_digit);
	for (size_t i = 0; scan_at(selector, 0) == '.' && i < COUNT_OF(facilities); i++)
		if (text_equal(facility, text_of(facilities[i])))
			return level_of_word(scan_from(selector, 1));
	return LEVEL_NONE;
}

enum level level_of_priority(unsigned priority)
{
	static const enum level levels[] = { LEVEL_FATAL, LEVEL_FATAL, LEVEL_FATAL, LEVEL_ERROR,
		                             LEVEL_WARN,  LEVEL_INFO,  LEVEL_INFO,  LEVEL_DEBUG };

	return levels[priority % COUNT_OF(levels)];
}

enum level level_of_value(struct text value)
{
	static const enum level by_tens[] = { LEVEL_NONE, LEVEL_TRACE, LEVEL_DEBUG, LEVEL_INFO,
		                              LEVEL_WARN, LEVEL_ERROR, LEVEL_FATAL };
	const unsigned number = (unsigned)scan_integer(value, 2);

	if (value.length == 1 && scan_fits(value, "9"))
		return number < 8 ? level_of_priority(number) : LEVEL_NONE;
	if (value.length == 2 && scan_fits(value, "99"))
		return by_tens[MIN(number / 10, COUNT_OF(by_tens) - 1)];
	if (text_equal(value, text_of("LOG"))) /* PostgreSQL */
		return LEVEL_INFO;
	if (value.length == 1 || (value.length == 2 && is_digit(value.bytes[1]))) /* MongoDB has D1 to D5 */
		return level_of_letter(value.bytes[0]);
	return level_of_word(scan_take(&value, is_letter)); /* Go's slog writes INFO+2 */
}
