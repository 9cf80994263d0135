/* The keys of earshot top. */
#include "cli/top/screen.h"
#include "cli/top/top.h"

#include <limits.h>
#include <wctype.h>

enum { ESCAPE = 0x1b, DELETE = 0x7f, CONTROL_L = 'L' - '@', CONTROL_U = 'U' - '@' };

static void select_by(struct top *top, long n_rows)
{
	const long last = (long)MAX(top->update.view.n_cogs, 1) - 1;

	top->selected = (size_t)CLAMP((long)top->selected + n_rows, 0, last);
	top->follows_cog = true;
}

static void navigate(struct top *top, wint_t key)
{
	const long page = (long)top_page_length(top);

	if (key == KEY_UP || key == KEY_DOWN)
		select_by(top, key == KEY_UP ? -1 : 1);
	else if (key == KEY_PPAGE || key == KEY_NPAGE)
		select_by(top, key == KEY_PPAGE ? -page : page);
	else if (key == KEY_HOME || key == KEY_END)
		select_by(top, key == KEY_HOME ? -TOP_COGS_MAX : TOP_COGS_MAX);
	top->seeks_end = key == KEY_END;
}

/* Starts an action about the selected cog, if there is one. */
static bool aim(struct top *top, enum mix_verb verb)
{
	const struct top_cog *cog = &top->update.view.cog[top->selected];

	if (top->selected >= top->update.view.n_cogs)
		return false;
	top->action = (struct top_action){ .verb = verb, .type = cog->type, .source = cog->source };
	top->follows_cog = true;
	return true;
}

static void command(struct top *top, wint_t key)
{
	switch (key) {
	case 'q':
		top->is_done = true;
		break;
	case 'j':
	case 'k':
		select_by(top, key == 'j' ? 1 : -1);
		break;
	case 'm':
	case 's':
		if (aim(top, key == 'm' ? MIX_MUTE : MIX_SOLO))
			top_feed_action(&top->action);
		break;
	case 'u':
		top_feed_action(&(struct top_action){ .verb = MIX_RESTORE });
		break;
	case 'r':
		top->prompt = aim(top, MIX_REMAP) ? PROMPT_EFFECT : PROMPT_NONE;
		break;
	case 'w':
		top->action = (struct top_action){ .verb = MIX_SAVE };
		top->prompt = PROMPT_SAVE;
		break;
	case '/':
		top->prompt = PROMPT_FILTER;
		top->action.argument[0] = top->filter[0] = '\0';
		break;
	case ESCAPE:
		top->filter[0] = '\0';
		break;
	default:
		break;
	}
}

/* The one after what is typed, or else the first that starts so. */
static void offer_effect(const struct top_view *view, char typed[TOP_FILTER_MAX + 1])
{
	const char *offer = NULL;

	for (size_t i = 0; i < view->n_effects; i++) {
		if (!strcasecmp(view->effect[i], typed))
			offer = view->effect[(i + 1) % view->n_effects];
		else if (!offer && !strncasecmp(view->effect[i], typed, strlen(typed)))
			offer = view->effect[i];
	}
	if (offer)
		snprintf(typed, TOP_FILTER_MAX + 1, "%s", offer);
}

static void edit(char typed[TOP_FILTER_MAX + 1], wint_t key)
{
	const size_t length = strlen(typed);
	char character[MB_LEN_MAX];
	mbstate_t state = { 0 };
	const size_t size = iswprint(key) ? wcrtomb(character, (wchar_t)key, &state) : SIZE_MAX;

	if ((key == DELETE || key == '\b') && length)
		typed[text_shorten(text_of(typed), length - 1).length] = '\0';
	else if (key == CONTROL_U || key == ESCAPE)
		typed[0] = '\0';
	else if (size <= TOP_FILTER_MAX - length)
		*(char *)mempcpy(typed + length, character, size) = '\0';
}

static void answer(struct top *top, wint_t key)
{
	char *typed = top->action.argument;

	if (key == '\t' && top->prompt == PROMPT_EFFECT)
		offer_effect(&top->update.view, typed);
	else
		edit(typed, key);
	if (top->prompt == PROMPT_FILTER)
		memcpy(top->filter, typed, sizeof(top->filter));
	else if (key == '\n' && *typed)
		top_feed_action(&top->action);
	if (key == '\n' || key == ESCAPE)
		top->prompt = PROMPT_NONE;
}

void top_press(struct top *top, wint_t key, bool is_function_key)
{
	top->seeks_end = false;
	if (is_function_key && key != KEY_BACKSPACE && key != KEY_ENTER) {
		if (top->prompt != PROMPT_EFFECT)
			navigate(top, key);
		return;
	}
	if (is_function_key)
		key = key == KEY_ENTER ? '\n' : DELETE;
	if (key == CONTROL_L)
		clearok(curscr, true);
	else if (top->prompt)
		answer(top, key);
	else
		command(top, key);
}
