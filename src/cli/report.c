/* earshot report: one or two files of events to a page that plays and shows them. */
#include "base/report.h"
#include "cli/commands.h"
#include "cli/common/input.h"
#include "cli/common/outputs.h"
#include "cli/report/page.h"
#include "cli/report/section.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

enum { INPUTS_MAX = 2 };
enum { OUTPUT = N_INPUT_OPTIONS, PRESET, MAP, N_OPTIONS };

static const struct option_spec specs[N_OPTIONS] = {
	INPUT_OPTION_SPECS,
	[OUTPUT] = { "output", 'o', "OUT.html", "the file to write" },
	[PRESET] = { "preset", 0, "NAME|FILE", "the effects and rules to use" },
	[MAP] = { "map", 0, "PATTERN=EFFECT", "add a rule after the preset's; may be repeated" },
};

static const struct usage usage = {
	.name = "earshot report",
	.synopsis = "[OPTION]... IN [IN2] -o OUT.html",
	.about = "Write one page that plays a file of events and shows what stood out, or compares two.",
	.options = specs,
	.n_options = N_OPTIONS,
	.epilogue = INPUT_EPILOGUE,
};

static void read_request(struct report_request *request, int argc, char **argv)
{
	struct options options;

	options_init(&options, &usage, argc, argv);
	for (int option; (option = options_next(&options)) != OPTIONS_END;) {
		if (option == OUTPUT)
			request->output = options.value;
		else if (option == PRESET)
			request->preset.name = options.value;
		else if (option == MAP)
			preset_options_add_map(&request->preset, &options);
		else
			input_take_option(&request->range, &options, option);
	}
	options_limit_operands(&options, INPUTS_MAX);
	request->inputs = options.operands;
	input_check(&request->range, &options);
	if (!request->output || !*request->output || !strcmp(request->output, "-"))
		options_refuse(&options, "a file to write is needed, such as -o out.html");
	if (options.n_operands == 2 && !strcmp(options.operands[0], "-") && !strcmp(options.operands[1], "-"))
		options_refuse(&options, "only one input can be standard input");
}

/* The inputs are read in turn, to save memory, but a second that is missing should not wait for the first. */
static int protect_inputs(const struct report_request *request, struct problem *problem)
{
	const char *preset = request->preset.name;
	struct stat status;

	if (preset && strpbrk(preset, "/.") && !stat(preset, &status))
		outputs_protect(&status);
	for (char **path = request->inputs; *path; path++) {
		if (strcmp(*path, "-") ? stat(*path, &status) : fstat(STDIN_FILENO, &status))
			return problem_set(problem, -errno, "cannot read %s: %s", input_name(*path),
			                   strerror(errno));
		outputs_protect(&status);
	}
	return 0;
}

static int write_page(const struct report_request *request, struct problem *problem)
{
	const int fd = outputs_open(request->output, problem);

	if (fd < 0)
		return fd;

	FILE *out = fdopen(fd, "w");
	int error = 0;

	if (!out) {
		error = report_cannot_write(request, problem);
		close(fd);
		return error;
	}

	struct summary summaries[INPUTS_MAX] = { 0 };
	const bool compares = request->inputs[1];

	page_begin(out);
	for (int i = 0; i <= compares && !error; i++)
		error = section_write(request, request->inputs[i], compares ? &summaries[i] : NULL, out,
		                      problem);
	if (compares && !error)
		error = page_write_comparison(out, &summaries[0], &summaries[1], problem);
	for (int i = 0; i < INPUTS_MAX; i++)
		summary_release(&summaries[i]);

	const bool has_failed = ferror(out);

	if ((fclose(out) || has_failed) && !error)
		error = report_cannot_write(request, problem);
	return error ? error : outputs_commit(problem);
}

int report_main(int argc, char **argv)
{
	struct report_request request = { .range = INPUT_WHOLE };
	struct problem problem;

	read_request(&request, argc, argv);
	/* A limit on file size then shows as a failed write. */
	signal(SIGXFSZ, SIG_IGN);

	int error = protect_inputs(&request, &problem);

	if (!error)
		error = write_page(&request, &problem);
	outputs_discard();
	return error ? report_failure("%s", problem.text) : EXIT_DONE;
}
