/* earshot report: one or two files of events to a page that plays and shows them. */
#include "base/report.h"
#include "cli/commands.h"
#include "cli/input.h"
#include "cli/outputs.h"
#include "cli/performance.h"
#include "cli/report/page.h"
#include "cli/report/sound.h"

#include <errno.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum {
	INPUTS_MAX = 2,
	/* A browser holds all of the sound in memory, and an hour of it makes a page of some 60 MB. */
	MINUTES_MAX = 120,
	/* For the last event to be heard. */
	TAIL_FRAMES = SOUND_RATE / 2,
};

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
	.summary = "Write one page that plays a file of events and shows what stood out, or compares two.",
	.options = specs,
	.n_options = N_OPTIONS,
	.epilogue = INPUT_EPILOGUE,
};

struct request {
	char **inputs; /* ends with NULL */
	const char *output;
	struct excerpt_range range;
	struct preset_options preset;
};

/* One input on its way into the page. */
struct take {
	const struct request *request;
	const char *path;
	FILE *out;
	struct problem *problem;
	struct performance performance;
	struct score *score;
	struct sound *sound;
	int64_t frame, first_frame, end_frame;
	struct survey survey;
	struct lanes lanes;
};

static void read_request(struct request *request, int argc, char **argv)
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
static int protect_inputs(const struct request *request, struct problem *problem)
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

static int fail_to_write(const struct request *request, struct problem *problem)
{
	return problem_set(problem, -EIO, "cannot write %s: %s", request->output, strerror(errno));
}

static int take_audio(void *context, const struct player_chunk *chunk)
{
	struct take *take = context;
	const int64_t start = MAX(take->first_frame - take->frame, 0);
	const int64_t end = MIN(take->end_frame - take->frame, (int64_t)chunk->n_frames);

	take->frame += (int64_t)chunk->n_frames;
	if (start >= end)
		return 0;

	const int error = sound_write(take->sound, chunk->master[0] + start, chunk->master[1] + start,
	                              (size_t)(end - start), take->problem);

	return ferror(take->out) ? fail_to_write(take->request, take->problem) : error;
}

static int take_events(void *context, const struct events *events)
{
	lanes_add(&((struct take *)context)->lanes, events);
	return 0;
}

static int play(struct take *take, double seconds)
{
	struct excerpt_range range = take->request->range;

	performance_begin(&take->performance, take->score, range.from_ns);
	range.lead_ns = performance_lead_ns(&take->performance, &range);
	if (range.to_ns > score_outline(take->score)->last_ns)
		range.to_ns = INT64_MAX;
	lanes_init(&take->lanes, &take->survey, range.lead_ns, llround(seconds * NS_PER_S));
	take->first_frame = range.lead_ns / NS_PER_S * SOUND_RATE;
	take->end_frame = take->first_frame + llround(seconds * SOUND_RATE) + TAIL_FRAMES;

	const struct performance_output output = {
		.sample_rate = SOUND_RATE,
		.end_frame = take->end_frame,
		.take_audio = take_audio,
		.take_events = take_events,
		.context = take,
	};

	page_begin_sound(take->out);

	int error = sound_open(&take->sound, take->out, take->problem);

	if (!error)
		error = performance_play(&take->performance, &range, &output, take->problem);
	sound_close(take->sound);
	page_end_sound(take->out);
	return error;
}

static int write_take(struct take *take)
{
	const struct excerpt_range *range = &take->request->range;
	const struct excerpt_range endless = { range->from_ns, INT64_MAX, range->speed, 0 };
	const struct score_outline *outline = score_outline(take->score);
	const int64_t end_ns = MIN(range->to_ns - 1, outline->last_ns);
	const double seconds = input_output_seconds(range, end_ns);
	int error = input_check_range(take->score, &endless, take->path, take->problem);

	if (!error && seconds > MINUTES_MAX * 60)
		error = problem_set(take->problem, -EFBIG,
		                    "%s would make %.0f minutes of sound (%s), and a report holds %d; "
		                    "use --from, --to or --speed",
		                    input_name(take->path), ceil(seconds / 60), outline->bounds, MINUTES_MAX);
	if (!error)
		error = survey_take(&take->survey, take->score, range->from_ns, end_ns, take->problem);
	if (!error)
		error = play(take, seconds);

	const struct page_take figures = {
		.name = basename(input_name(take->path)),
		.warning = outline->warning.text,
		.from_s = (double)range->from_ns / NS_PER_S,
		.speed = range->speed,
		.seconds = (double)MAX(end_ns - range->from_ns, NS_PER_MS) / NS_PER_S,
		.survey = &take->survey,
		.lanes = &take->lanes,
	};

	return error ? error : page_write_take(take->out, &figures, take->problem);
}

static int add_input(const struct request *request, const char *path, FILE *out, struct problem *problem)
{
	struct take *take = calloc(1, sizeof(*take));

	if (!take)
		return problem_set(problem, -ENOMEM, "no memory for the report");
	take->request = request;
	take->path = path;
	take->out = out;
	take->problem = problem;

	int error = performance_load(&take->performance, &request->preset, problem);

	if (!error)
		error = input_open(&take->score, path, problem);
	if (!error)
		error = write_take(take);
	score_close(take->score);
	performance_end(&take->performance);
	free(take);
	return error;
}

static int write_page(const struct request *request, struct problem *problem)
{
	const int fd = outputs_open(request->output, problem);

	if (fd < 0)
		return fd;

	FILE *out = fdopen(fd, "w");
	int error = 0;

	if (!out) {
		error = fail_to_write(request, problem);
		close(fd);
		return error;
	}
	page_begin(out);
	for (char **path = request->inputs; *path && !error; path++)
		error = add_input(request, *path, out, problem);

	const bool has_failed = ferror(out);

	if ((fclose(out) || has_failed) && !error)
		error = fail_to_write(request, problem);
	return error ? error : outputs_commit(problem);
}

int report_main(int argc, char **argv)
{
	struct request request = { .range = INPUT_WHOLE };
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
