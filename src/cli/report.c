/* earshot report: one or two files of events to a page that plays and shows them. */
#include "base/report.h"
#include "cli/commands.h"
#include "cli/common/input.h"
#include "cli/common/outputs.h"
#include "cli/common/summing.h"
#include "cli/report/take.h"
#include "web/page.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum { INPUTS_MAX = 2 };
enum { OUTPUT = N_INPUT_OPTIONS, PRESET, MAP, NO_SOUND, N_OPTIONS };

struct report_request {
	char **inputs; /* ends with NULL */
	const char *output;
	struct excerpt_range range;
	struct preset_options preset;
	bool is_silent;
};

static const struct option_spec specs[N_OPTIONS] = {
	INPUT_OPTION_SPECS,
	[OUTPUT] = { "output", 'o', "OUT.html", "the file to write" },
	[PRESET] = { "preset", 0, "NAME|FILE", "the effects and rules to use" },
	[MAP] = { "map", 0, "PATTERN=EFFECT", "add a rule after the preset's; may be repeated" },
	[NO_SOUND] = { "no-sound", 0, NULL,
	               "leave the sound out, for a smaller page that is written sooner" },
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
		else if (option == NO_SOUND)
			request->is_silent = true;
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

/* A second input that is missing should not wait for the first to be read. */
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

/* As earshot diff does. Returns 0, after which the caller frees it, or -errno. */
static int compare(struct comparison **comparison, const struct take takes[INPUTS_MAX],
                   struct problem *problem)
{
	struct summary summaries[INPUTS_MAX] = { 0 };
	int error = 0;

	for (int i = 0; i < INPUTS_MAX && !error; i++)
		error = summing_read(&summaries[i], takes[i].score, takes[i].preset, &takes[i].range,
		                     (struct cog_patterns){ 0 }, problem);
	if (!error) {
		*comparison = comparison_new(&summaries[0], &summaries[1], INFINITY);
		if (!*comparison ||
		    growths_find(&(*comparison)->growths, takes[0].profiles, takes[1].profiles))
			error = report_lacks_memory(problem);
	}
	for (int i = 0; i < INPUTS_MAX; i++)
		summary_release(&summaries[i]);
	return error;
}

static int write_index(const struct report_request *request, struct blocks *blocks, FILE *json,
                       struct problem *problem)
{
	const int n_takes = request->inputs[1] ? 2 : 1;
	struct take takes[INPUTS_MAX] = { 0 };
	struct comparison *comparison = NULL;
	int error = 0;

	for (int i = 0; i < n_takes && !error; i++) {
		takes[i] = (struct take){ request->inputs[i], request->range, &request->preset,
			                  .has_sound = !request->is_silent };
		error = take_open(&takes[i], problem);
	}
	if (n_takes == 2 && !error)
		error = compare(&comparison, takes, problem);
	fputs("{\"takes\":[", json);
	for (int i = 0; i < n_takes && !error; i++) {
		fputs(i ? ",\n" : "", json);
		error = take_write(&takes[i], comparison, blocks, json, problem);
	}
	fputs("],\n\"comparison\":", json);
	if (comparison)
		comparison_write_json(comparison, json);
	fputs(comparison ? "}" : "null}", json);
	free(comparison);
	for (int i = 0; i < n_takes; i++)
		take_close(&takes[i]);
	return error;
}

/* The page can show itself at the event, while the bulk is still being read. */
static int put_together(struct text index, struct blocks *blocks, FILE *out, struct problem *problem)
{
	const struct text page = web_page();

	fwrite(page.bytes, 1, page.length, out);
	fputs("<script type=\"application/json\" id=\"report\">", out);
	/* With no "<" left, no name can end the block or open a comment. */
	for (size_t i = 0; i < index.length; i++)
		if (index.bytes[i] == '<')
			fputs("\\u003c", out);
		else
			putc(index.bytes[i], out);
	fputs("</script>\n", out);

	int error = blocks_write(blocks, BLOCK_EARLY, out, problem);

	fputs("<script>document.dispatchEvent(new Event(\"report\"))</script>\n", out);
	if (!error)
		error = blocks_write(blocks, BLOCK_LATE, out, problem);
	fputs("<script type=\"text/plain\" id=\"report-end\"></script>\n", out);
	return error;
}

static int write_report(const struct report_request *request, FILE *out, struct problem *problem)
{
	struct blocks blocks = { 0 };
	char *index = NULL;
	size_t length = 0;
	FILE *json = open_memstream(&index, &length);

	if (!json)
		return report_lacks_memory(problem);

	int error = write_index(request, &blocks, json, problem);
	const bool has_failed = ferror(json);

	if ((fclose(json) || has_failed) && !error)
		error = report_lacks_memory(problem);
	if (!error)
		error = put_together((struct text){ index, length }, &blocks, out, problem);
	free(index);
	blocks_release(&blocks);
	return error;
}

static int cannot_write(const struct report_request *request, struct problem *problem)
{
	return problem_set(problem, -EIO, "cannot write %s: %s", request->output, strerror(errno));
}

static int write_page(const struct report_request *request, struct problem *problem)
{
	const int fd = outputs_open(request->output, problem);

	if (fd < 0)
		return fd;

	FILE *out = fdopen(fd, "w");
	int error = out ? write_report(request, out, problem) : cannot_write(request, problem);

	if (!out) {
		close(fd);
		return error;
	}

	const bool has_failed = ferror(out);

	if ((fclose(out) || has_failed) && !error)
		error = cannot_write(request, problem);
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
