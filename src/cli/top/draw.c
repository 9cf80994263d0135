/* The screen of earshot top: a status line, the cogs, the surprises, and a line for keys. */
#include "cli/top/screen.h"
#include "cli/top/top.h"
#include "insight/change_text.h"

#include <math.h>

#define OUTCOME_NS (4 * NS_PER_S)

enum { MARKS_WIDTH = 3, RATE_WIDTH = 6, LEVEL_WIDTH = 6, NAME_MIN = 10, HISTORY_MIN = 12 };
enum { FIRST_COG_LINE = 2 };

/* Widths. One of 0 is left out. */
struct columns {
	int type, source, median, p99, history, effect, level;
};

/* With their heading. They get a third of the screen, and what the cogs leave. */
static int surprise_lines(const struct top *top)
{
	const struct top_view *view = &top->update.view;
	const int room = LINES - FIRST_COG_LINE - 1;
	const int wanted = 1 + 2 * (int)view->what.length;
	const int spare = room - (int)view->n_matching - 1;

	return room < 6 ? 0 : MAX(room / 3, MIN(wanted, spare));
}

size_t top_page_length(const struct top *top)
{
	return (size_t)MAX(LINES - FIRST_COG_LINE - 1 - surprise_lines(top), 1);
}

static const char *shorten(double figure, char out[FIGURE_TEXT_SIZE])
{
	const char *unit = "kMGTPE";

	if (figure < 9999.5) {
		snprintf(out, FIGURE_TEXT_SIZE, "%.*f", figure < 9.95 && figure != floor(figure), figure);
		return out;
	}
	figure /= 1000;
	for (; figure >= 999.5 && unit[1]; unit++)
		figure /= 1000;
	snprintf(out, FIGURE_TEXT_SIZE, "%.3g%c", figure, *unit);
	return out;
}

static void draw_status(const struct top *top)
{
	static const enum counter shown[] = { COUNT_LOST,  COUNT_DROPPED, COUNT_LATE,
		                              COUNT_XRUNS, COUNT_THINNED, COUNT_OVERRUNS };
	const struct top_view *view = &top->update.view;
	char figure[FIGURE_TEXT_SIZE];
	int x = screen_print(0, 0, view->load > 0.7 ? A_BOLD | screen_ink(INK_ALARM) : A_NORMAL,
	                     "load %.0f%%", 100 * view->load);

	for (size_t i = 0; i < COUNT_OF(shown); i++) {
		const uint64_t count = view->counters.of[shown[i]];

		/* Signs of overload take room only when there has been one. */
		if (!count && shown[i] >= COUNT_THINNED)
			continue;
		x = screen_print(0, x + 2, count ? A_BOLD | screen_ink(INK_ALARM) : A_NORMAL, "%s %s",
		                 counter_name(shown[i]), shorten((double)count, figure));
	}
	x = screen_print(0, x + 2, A_NORMAL, "cogs %zu", view->n_matching);
	if (*top->filter)
		x = screen_print(0, x + 1, A_BOLD | screen_ink(INK_NOTICE), "with %s", top->filter);

	const int server_x = COLS - screen_width(text_of(top->server));

	if (server_x > x + 1)
		screen_print(0, server_x, A_BOLD, "%s", top->server);
}

/* Gives a column up to that width from the room, if it can have the least. */
static void grow(int *column, int least, int most, int *room)
{
	const int gap = !*column;
	const int more = MIN(most - *column, *room - gap);

	if (more > 0 && *column + more >= least) {
		*column += more;
		*room -= more + gap;
	}
}

/* Under a heading, "0.31" says as much as "quality 0.31". */
static const char *usual_text(const struct usual *usual, double quality, char out[FIGURE_TEXT_SIZE])
{
	quality = CLAMP(quality, 0, 1);
	if (usual->unit != UNIT_NONE)
		return figure_text_of_quality(quality, usual->unit, out);
	snprintf(out, FIGURE_TEXT_SIZE, "%.2f", quality);
	return out;
}

static const char *median_text(const struct usual *usual, char out[FIGURE_TEXT_SIZE])
{
	return usual_text(usual, usual->figures.value, out);
}

static const char *p99_text(const struct usual *usual, char out[FIGURE_TEXT_SIZE])
{
	return usual->figures.p99 > 0 ? usual_text(usual, usual->figures.p99, out) : "";
}

static struct columns lay_out(const struct top_view *view)
{
	struct columns widest = { .type = NAME_MIN,
		                  .source = NAME_MIN,
		                  .median = sizeof("MEDIAN") - 1,
		                  .p99 = sizeof("325 ms") - 1,
		                  .effect = sizeof("bagpipes") - 1 };
	struct columns columns = { 0 };
	char figure[FIGURE_TEXT_SIZE];
	int room = COLS - MARKS_WIDTH - RATE_WIDTH;

	for (const struct top_cog *cog = view->cog; cog < view->cog + view->n_cogs; cog++) {
		const int type = screen_width(kept_text(&cog->type));
		const int source = screen_width(kept_text(&cog->source));
		const int median = (int)strlen(median_text(&cog->usual, figure));
		const int p99 = (int)strlen(p99_text(&cog->usual, figure));

		widest.median = MAX(widest.median, median);
		widest.p99 = MAX(widest.p99, p99);
		widest.type = MAX(widest.type, type);
		widest.source = MAX(widest.source, source);
		widest.effect = MAX(widest.effect, (int)cog->effect.length);
	}
	grow(&columns.type, 1, MIN(widest.type, 16), &room);
	grow(&columns.effect, 6, 8, &room);
	grow(&columns.median, widest.median, widest.median, &room);
	grow(&columns.source, NAME_MIN, NAME_MIN, &room);
	grow(&columns.history, HISTORY_MIN, HISTORY_MIN, &room);
	grow(&columns.p99, widest.p99, widest.p99, &room);
	grow(&columns.level, LEVEL_WIDTH, LEVEL_WIDTH, &room);
	for (int most = NAME_MIN; most <= WIRE_TEXT_MAX; most++) {
		grow(&columns.type, 1, MIN(widest.type, most), &room);
		grow(&columns.source, NAME_MIN, MIN(widest.source, most), &room);
		grow(&columns.effect, 6, MIN(widest.effect, most), &room);
		grow(&columns.history, HISTORY_MIN, MIN(TOP_HISTORY_SECONDS, most), &room);
	}
	return columns;
}

static int put_cell(int y, int x, int width, attr_t style, struct text text)
{
	screen_put(y, x, width, style, text);
	return width ? x + width + 1 : x;
}

static int put_figure(int y, int x, int width, attr_t style, const char *figure)
{
	char text[FIGURE_TEXT_SIZE];

	snprintf(text, sizeof(text), "%*s", width, figure);
	return put_cell(y, x, width, style, text_of(text));
}

static struct text sparkline(struct text digits, int width, char *out)
{
	static const char *const blocks[] = { " ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	static const char *const plain[] = { " ", "_", ".", ",", "-", "=", "+", "*", "#" };
	const char *const *steps = screen_has_unicode() ? blocks : plain;
	char *end = out;

	for (size_t i = digits.length - MIN(digits.length, (size_t)width); i < digits.length; i++)
		end = stpcpy(end, steps[CLAMP(digits.bytes[i] - '0', 0, TOP_HISTORY_STEPS)]);
	return (struct text){ out, (size_t)(end - out) };
}

static struct text meter(const struct top_cog *cog, char *out)
{
	char *end = out;

	if (cog->state & TOP_SILENCED)
		return text_of("silent");
	for (int i = 0; cog->rate > 0 && i < LEVEL_WIDTH && i < cog->level * LEVEL_WIDTH; i++)
		end = stpcpy(end, screen_has_unicode() ? "■" : "|");
	return (struct text){ out, (size_t)(end - out) };
}

static void draw_heading(const struct columns *columns)
{
	char text[FIGURE_TEXT_SIZE];
	int x = MARKS_WIDTH;

	mvhline(1, 0, ' ' | A_REVERSE, COLS);
	x = put_cell(1, x, columns->type, A_REVERSE, text_of("TYPE"));
	x = put_cell(1, x, columns->source, A_REVERSE, text_of("SOURCE"));
	x = put_cell(1, x, RATE_WIDTH, A_REVERSE, text_of("RATE/s"));
	x = put_figure(1, x, columns->median, A_REVERSE, "MEDIAN");
	x = put_figure(1, x, columns->p99, A_REVERSE, "P99");
	snprintf(text, sizeof(text), "LAST %d s", columns->history);
	x = put_cell(1, x, columns->history, A_REVERSE, text_of(text));
	x = put_cell(1, x, columns->effect, A_REVERSE, text_of("EFFECT"));
	put_cell(1, x, columns->level, A_REVERSE, text_of("LEVEL"));
}

static void draw_cog(int y, const struct columns *columns, const struct top_cog *cog, bool is_selected)
{
	const attr_t style = is_selected ? A_BOLD : cog->state & TOP_SILENCED ? A_DIM : A_NORMAL;
	char text[TOP_HISTORY_SECONDS * sizeof("█")];
	char figure[FIGURE_TEXT_SIZE];
	int x = screen_print(y, 0, A_BOLD | screen_ink(INK_NOTICE), "%c%c%c", is_selected ? '>' : ' ',
	                     cog->state & TOP_MUTED ? 'M' : ' ', cog->state & TOP_SOLOED ? 'S' : ' ');

	x = put_cell(y, x, columns->type, is_selected ? A_REVERSE : style, kept_text(&cog->type));
	x = put_cell(y, x, columns->source, style, kept_text(&cog->source));
	x = put_figure(y, x, RATE_WIDTH, style, shorten(cog->rate, figure));
	x = put_figure(y, x, columns->median, style, median_text(&cog->usual, figure));
	x = put_figure(y, x, columns->p99, style, p99_text(&cog->usual, figure));
	x = put_cell(y, x, columns->history, style | screen_ink(INK_ACCENT),
	             sparkline(kept_text(&cog->history), columns->history, text));
	x = put_cell(y, x, columns->effect, style, kept_text(&cog->effect));
	put_cell(y, x, columns->level, style | screen_ink(cog->state & TOP_SILENCED ? INK_PLAIN : INK_CALM),
	         meter(cog, text));
}

static void draw_cogs(struct top *top)
{
	const struct top_view *view = &top->update.view;
	const struct columns columns = lay_out(view);
	const size_t length = top_page_length(top);

	top->first_shown =
		MIN(top->first_shown, MIN(top->selected, view->n_cogs - MIN(view->n_cogs, length)));
	if (top->selected >= top->first_shown + length)
		top->first_shown = top->selected + 1 - length;
	draw_heading(&columns);
	for (size_t i = 0, at = top->first_shown; i < length && at < view->n_cogs; i++, at++)
		draw_cog(FIRST_COG_LINE + (int)i, &columns, &view->cog[at], at == top->selected);
	if (!view->n_cogs)
		screen_print(FIRST_COG_LINE, MARKS_WIDTH, A_NORMAL, "%s",
		             *top->filter ? "No cog passes the filter; Esc clears it."
		                          : "Nothing is playing.");
}

/* Returns the next line. What does not fit beside the sentence goes below. */
static int draw_surprise(int y, int end_y, const struct what_row *row)
{
	enum { INDENT = sizeof("30 s ago ") - 1 };
	const struct text source = kept_text(&row->change.source);
	const struct text note = kept_text(&row->change.note);
	char sentence[CHANGE_TEXT_SIZE];
	int x = screen_print(y, 0, A_NORMAL, "%2.0f s ago ", what_seconds_ago(row));

	x = screen_put(y, x, COLS, A_BOLD, change_text(&row->change, sentence)) + 2;
	if (x + screen_width(source) + (note.length ? 2 + screen_width(note) : 0) > COLS && y + 1 < end_y) {
		x = INDENT;
		y++;
	}
	x = screen_put(y, x, COLS, A_DIM, source) + 2;
	screen_put(y, x, COLS, screen_ink(INK_ACCENT), note);
	return y + 1;
}

static void draw_surprises(const struct top *top)
{
	const struct what *what = &top->update.view.what;
	const int end_y = LINES - 1;
	int y = end_y - surprise_lines(top);

	if (y == end_y)
		return;
	mvhline(y, 0, ' ' | A_REVERSE, COLS);
	screen_print(y++, MARKS_WIDTH, A_REVERSE, "SURPRISES");
	if (!what->length)
		screen_print(y, MARKS_WIDTH, A_NORMAL, "Nothing stood out in the last 30 seconds.");
	for (size_t i = 0; i < what->length && y < end_y; i++)
		y = draw_surprise(y, end_y, &what->row[i]);
}

static void draw_prompt(const struct top *top, int y)
{
	static const char *const questions[] = { [PROMPT_FILTER] = "filter:",
		                                 [PROMPT_EFFECT] = "effect (Tab):",
		                                 [PROMPT_SAVE] = "save preset as:" };
	const struct top_view *view = &top->update.view;
	int x = screen_print(y, 0, A_BOLD, "%s ", questions[top->prompt]);
	struct text typed = text_of(top->action.argument);

	while (typed.length && x + screen_width(typed) >= COLS) {
		const size_t size = MAX(text_character_length(typed), 1);

		typed = text_from(typed, size);
	}
	x = screen_put(y, x, COLS, A_NORMAL, typed);
	x = screen_print(y, x, A_REVERSE, " ");
	for (size_t i = 0; top->prompt == PROMPT_EFFECT && i < view->n_effects; i++)
		x = screen_print(y, x + 1, A_DIM, "%s", view->effect[i]);
}

static void draw_keys(const struct top *top, int y)
{
	static const char *const keys[] = { "q quit", "s solo",     "m mute", "r remap", "/ filter",
		                            "w save", "u hear all", "j down", "k up" };
	const struct top_update *update = &top->update;

	move(y, 0);
	clrtoeol();
	if (top->prompt) {
		draw_prompt(top, y);
	} else if (update->outcome_ns && clock_now_ns() - update->outcome_ns < OUTCOME_NS) {
		screen_print(y, 0, A_BOLD | screen_ink(update->has_failed ? INK_ALARM : INK_CALM), "%s",
		             update->outcome.text);
	} else {
		for (int i = 0, x = 0; i < (int)COUNT_OF(keys) && x + (int)strlen(keys[i]) <= COLS; i++) {
			x = screen_print(y, x, A_BOLD, "%c", keys[i][0]);
			x = screen_print(y, x, A_NORMAL, "%s", keys[i] + 1) + 2;
		}
	}
}

void top_draw(struct top *top)
{
	erase();
	if (top->update.is_connected) {
		draw_status(top);
		draw_cogs(top);
		draw_surprises(top);
	} else {
		screen_print(0, 0, A_BOLD | screen_ink(INK_ALARM), "Waiting for %s", top->server);
		screen_print(1, 0, A_NORMAL, "%s", top->update.absence.text);
	}
	if (LINES > FIRST_COG_LINE + 1 || top->prompt)
		draw_keys(top, LINES - 1);
	refresh();
}
