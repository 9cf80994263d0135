#include "cli/top/screen.h"

#include <errno.h>
#include <langinfo.h>
#include <locale.h>
#include <stdarg.h>
#include <stdlib.h>
#include <wchar.h>

enum { LINE_SIZE = 2048, ESCAPE_WAIT_MS = 50 };

static SCREEN *screen;
static bool is_coloured;

int screen_open(struct problem *problem)
{
	static const short colours[] = { -1, COLOR_GREEN, COLOR_CYAN, COLOR_YELLOW, COLOR_RED };
	const char *no_colour = getenv("NO_COLOR");
	const char *terminal = getenv("TERM");

	setlocale(LC_CTYPE, "");
	screen = newterm(NULL, stdout, stdin);
	if (screen && !tigetstr("cup"))
		screen_close();
	if (!screen)
		return problem_set(problem, -ENOTTY, "cannot draw on a terminal with TERM=%s",
		                   terminal ? terminal : "");
	cbreak();
	noecho();
	curs_set(0);
	keypad(stdscr, true);
	set_escdelay(ESCAPE_WAIT_MS);
	is_coloured = !(no_colour && *no_colour) && has_colors() && start_color() == OK &&
	              use_default_colors() == OK;
	for (size_t ink = INK_CALM; is_coloured && ink < COUNT_OF(colours); ink++)
		init_pair((short)ink, colours[ink], -1);
	return 0;
}

void screen_close(void)
{
	endwin();
	delscreen(screen);
	screen = NULL;
}

attr_t screen_ink(enum ink ink)
{
	return is_coloured ? (attr_t)COLOR_PAIR((int)ink) : A_NORMAL;
}

bool screen_has_unicode(void)
{
	return !strcmp(nl_langinfo(CODESET), "UTF-8");
}

/* Returns the length. What the locale cannot show becomes a question mark. */
static int widen(struct text text, wchar_t wide[LINE_SIZE])
{
	char escaped[LINE_SIZE];
	int length = 0;

	for (struct text rest = text_of(text_escape(text, escaped, sizeof(escaped))); rest.length; length++) {
		const size_t size = MAX(text_character_length(rest), 1);
		mbstate_t state = { 0 };

		/* A combining mark at the start would join the column before. */
		if (mbrtowc(&wide[length], rest.bytes, size, &state) != size ||
		    wcwidth(wide[length]) < !length)
			wide[length] = L'?';
		rest = text_from(rest, size);
	}
	return length;
}

int screen_width(struct text text)
{
	wchar_t wide[LINE_SIZE];
	const int length = widen(text, wide);

	return wcswidth(wide, (size_t)length);
}

int screen_put(int y, int x, int width, attr_t style, struct text text)
{
	wchar_t wide[LINE_SIZE];
	int length = widen(text, wide);
	int used = wcswidth(wide, (size_t)length);

	width = MIN(width, COLS - x);
	if (width <= 0 || move(y, x) == ERR)
		return x;
	if (used > width) {
		while (length && used >= width)
			used -= wcwidth(wide[--length]);
		wide[length++] = screen_has_unicode() ? L'…' : L'~';
		used++;
	}
	/* The parentheses avoid a macro that does not pass -Wconversion. */
	(attrset)((int)style);
	addnwstr(wide, length);
	(attrset)(0);
	return x + used;
}

int screen_print(int y, int x, attr_t style, const char *format, ...)
{
	char line[LINE_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(line, sizeof(line), format, arguments);
	va_end(arguments);
	return screen_put(y, x, COLS, style, text_of(line));
}
