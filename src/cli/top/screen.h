/* A terminal under ncurses, on which any bytes are shown as text and stay in their columns. */
#pragma once

#include "base/problem.h"
#include "base/text.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>

enum ink { INK_PLAIN, INK_CALM, INK_ACCENT, INK_NOTICE, INK_ALARM };

/* Returns 0, after which screen_close() is due, or -ENOTTY. */
int screen_open(struct problem *problem);
void screen_close(void);

/* Nothing under NO_COLOR. */
attr_t screen_ink(enum ink ink);
bool screen_has_unicode(void);

/* How many columns the text would take. */
int screen_width(struct text text);

/* These draw within the width and the screen, mark a cut, and return the column after the last. */
int screen_put(int y, int x, int width, attr_t style, struct text text);
int screen_print(int y, int x, attr_t style, const char *format, ...) PRINTF_LIKE(4, 5);
