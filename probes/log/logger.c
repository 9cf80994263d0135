#include "probes/log/logger.h"

#include "probes/log/scan.h"

enum { TOKENS_BETWEEN_MAX = 4 };

static bool is_of_logger(char c)
{
	return is_of_name(c) || c == ':' || c == '$';
}

/* Python's ERROR:shop.db:message */
static struct text find_within(struct text token)
{
	if (!scan_take(&token, is_upper).length || scan_at(token, 0) != ':')
		return text_of("");
	token = scan_from(token, 1);

	const struct text name = scan_take(&token, is_of_name);

	return scan_at(token, 0) == ':' ? name : text_of("");
}

/* ERROR shop.Cart - message, ERROR shop::cart: message, and Spring's ERROR 7 --- [main] shop.Cart : message
 */
static struct text find_after(struct text rest)
{
	for (int i = 0; i < TOKENS_BETWEEN_MAX; i++) {
		scan_take(&rest, is_blank);
		if (is_letter(scan_at(rest, 0)))
			break;
		if (scan_at(rest, 0) == '[')
			rest = scan_from(scan_find(rest, "]"), 1);
		else if (is_digit(scan_at(rest, 0)) || text_starts(rest, "---"))
			scan_token(&rest);
	}
	scan_take(&rest, is_blank);

	struct text name = scan_take(&rest, is_of_logger);
	const bool has_colon = scan_last(name) == ':';

	name.length -= has_colon;
	if (!is_letter(scan_at(name, 0)) || !scan_take(&rest, is_blank).length)
		return text_of("");
	/* A plain word before a colon is more often the start of the message. */
	if (has_colon ? scan_holds(name, ".") || scan_holds(name, "::")
	              : text_starts(rest, "- ") || text_starts(rest, ": "))
		return name;
	return text_of("");
}

/* TIME shop.db ERROR message. Capitals there are a time zone. */
static struct text find_before(struct text token)
{
	struct text rest = token;

	if (!is_letter(scan_at(token, 0)) || scan_take(&rest, is_upper).length == token.length)
		return text_of("");
	scan_take(&rest, is_of_name);
	return rest.length ? text_of("") : token;
}

struct text logger_find(const struct header *header)
{
	struct text name = find_within(header->level_token);

	if (!name.length)
		name = find_after(header->after_level);
	return name.length ? name : find_before(header->before_level);
}
