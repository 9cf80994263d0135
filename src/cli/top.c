/* earshot top */
#include "cli/top/top.h"

#include "base/options.h"
#include "base/report.h"
#include "cli/commands.h"
#include "cli/top/screen.h"
#include "net/address_option.h"

#include <unistd.h>

enum { KEY_WAIT_MS = 100 };

static const struct option_spec specs[] = {
	{ "osc", 0, "ADDR", "the server's OSC address (default: loopback, port 7441)" },
};

static const struct usage usage = {
	.name = "earshot top",
	.synopsis = "[OPTION]...",
	.about = "Show what a server is playing, and what stood out.",
	.options = specs,
	.n_options = COUNT_OF(specs),
	.epilogue = "Keys:\n"
		    "  Up, Down, j, k   choose a cog\n"
		    "  s, m             solo it, mute it\n"
		    "  u                undo every cog's solo and mute\n"
		    "  r                remap it to another effect\n"
		    "  /                filter the cogs; Esc shows all again\n"
		    "  w                save the mix as a preset\n"
		    "  q                quit\n",
};

/* The selection stays with its cog when the rows change places. */
static void take_update(struct top *top)
{
	const struct top_view *view = &top->update.view;
	const struct top_cog chosen = view->cog[top->selected];

	if (!top_feed_read(&top->update))
		return;

	const size_t found = top_find(view, &chosen.type, &chosen.source);

	top->selected = top->follows_cog && found < view->n_cogs ? found : 0;
	if (top->seeks_end && view->n_cogs)
		top->selected = view->n_cogs - 1;
}

static void interact(struct top *top)
{
	timeout(KEY_WAIT_MS);
	/* A terminal that has hung up is no longer one. */
	while (!top->is_done && isatty(STDIN_FILENO)) {
		const size_t n_wanted = top->seeks_end ? TOP_COGS_MAX : top->selected + 2 * (size_t)LINES;
		wint_t key;

		top_feed_want(top->filter, MIN(n_wanted, TOP_COGS_MAX));
		take_update(top);
		top_draw(top);

		const int kind = get_wch(&key);

		if (kind != ERR)
			top_press(top, key, kind == KEY_CODE_YES);
	}
}

int top_main(int argc, char **argv)
{
	static struct top top;
	struct address osc = { .port = OSC_PORT };
	struct options options;
	struct problem problem;

	top.server = "localhost";
	options_init(&options, &usage, argc, argv);
	while (options_next(&options) != OPTIONS_END) {
		osc = options_address(&options, OSC_PORT);
		top.server = options.value;
	}
	options_limit_operands(&options, 0);
	if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
		return report_failure(
			"it needs a terminal; for a script there is \"earshot ctl stats --json\"");
	if (top_feed_start(&osc, &problem) || screen_open(&problem))
		return report_failure("%s", problem.text);
	interact(&top);
	screen_close();
	top_feed_finish();
	return EXIT_DONE;
}
