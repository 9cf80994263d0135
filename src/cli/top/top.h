/* What earshot top shows, and where its user is in it. */
#pragma once

#include "cli/top/feed.h"

#include <wchar.h>

enum top_prompt { PROMPT_NONE, PROMPT_FILTER, PROMPT_EFFECT, PROMPT_SAVE };

struct top {
	const char *server; /* as it was given */
	struct top_update update;
	size_t selected, first_shown;
	bool follows_cog; /* until a key chooses one, the selection rests on the first row */
	bool seeks_end;   /* the last rows have yet to be fetched */
	char filter[TOP_FILTER_MAX + 1];
	enum top_prompt prompt;
	struct top_action action; /* its argument is what has been typed */
	bool is_done;
};

/* How many rows of cogs fit. */
size_t top_page_length(const struct top *top);
void top_draw(struct top *top);

/* Takes what get_wch() gave. */
void top_press(struct top *top, wint_t key, bool is_function_key);
