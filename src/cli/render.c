/* earshot render: a file of events to a WAV, with no JACK and no waiting. */
#include "base/clock.h"
#include "base/options.h"
#include "base/report.h"
#include "cli/commands.h"
#include "cli/common/channels_option.h"
#include "cli/common/input.h"
#include "cli/common/outputs.h"
#include "cli/common/score_render.h"
#include "cli/render/stems.h"
#include "score/wav.h"

#include <errno.h>
#include <math.h>
#include <signal.h>

enum {
	/* More than this is likelier a stray time than a wish, unless --to says so. */
	UNASKED_HOURS_MAX = 6,
	HOURS_MAX = 1000,
	S_PER_HOUR = 3600,
};

enum { OUTPUT = N_INPUT_OPTIONS, RATE, CHANNELS, STEMS, PRESET, MAP, N_OPTIONS };

static const struct option_spec specs[N_OPTIONS] = {
	INPUT_OPTION_SPECS,
	[OUTPUT] = { "output", 'o', "OUT.wav", "the file to write" },
	[RATE] = { "rate", 0, "HZ", "sample rate (default: 48000)" },
	[CHANNELS] = CHANNELS_OPTION_SPEC,
	[STEMS] = { "stems", 0, "DIR", "also write DIR/EFFECT.wav for each effect and the room" },
	[PRESET] = { "preset", 0, "NAME|FILE", "the effects and rules to use" },
	[MAP] = { "map", 0, "PATTERN=EFFECT", "add a rule after the preset's; may be repeated" },
};

static const struct usage usage = {
	.name = "earshot render",
	.synopsis = "[OPTION]... IN -o OUT.wav",
	.about = "Turn a file of events into sound.",
	.options = specs,
	.n_options = N_OPTIONS,
	.epilogue = INPUT_EPILOGUE,
};

struct request {
	const char *input, *output, *stems;
	struct excerpt_range range;
	unsigned sample_rate, n_speakers;
	struct preset_options preset;
};

struct wavs {
	struct wav *master;
	struct stems stems;
	const struct score_render *rendering;
	size_t mix;                     /* the one that the stems know */
	int64_t frame;                  /* the player's next */
	int64_t first_frame, end_frame; /* those that go in the files */
	struct problem *problem;
};

static void read_option(struct request *request, const struct options *options, int option)
{
	switch (option) {
	case OUTPUT:
		request->output = options->value;
		break;
	case RATE:
		request->sample_rate = (unsigned)options_integer(options, SAMPLE_RATE_MIN, SAMPLE_RATE_MAX);
		break;
	case CHANNELS:
		request->n_speakers = channels_option_speakers(options);
		break;
	case STEMS:
		request->stems = options->value;
		break;
	case PRESET:
		request->preset.name = options->value;
		break;
	case MAP:
		preset_options_add_map(&request->preset, options);
		break;
	default:
		input_take_option(&request->range, options, option);
	}
}

static bool asks_too_much(const struct excerpt_range *range)
{
	return input_has_end(range) && input_output_seconds(range, range->to_ns) > HOURS_MAX * S_PER_HOUR;
}

static void read_request(struct request *request, int argc, char **argv)
{
	struct options options;

	options_init(&options, &usage, argc, argv);
	for (int option; (option = options_next(&options)) != OPTIONS_END;)
		read_option(request, &options, option);
	options_limit_operands(&options, 1);
	request->input = options.operands[0];
	input_check(&request->range, &options);
	if (!request->output || !*request->output || !strcmp(request->output, "-"))
		options_refuse(&options, "a file to write is needed, such as -o out.wav");
	if (!request->range.to_time.is_given && asks_too_much(&request->range))
		options_refuse(&options, "--to asks for more than %d hours of sound", HOURS_MAX);
}

static int check_length(const struct request *request, const struct score *score, struct problem *problem)
{
	const struct score_outline *outline = score_outline(score);
	const double hours = input_output_seconds(&request->range, outline->last_ns) / S_PER_HOUR;

	if (asks_too_much(&request->range))
		return problem_set(problem, -EFBIG, "--to asks for more than %d hours of sound", HOURS_MAX);
	if (!input_has_end(&request->range) && hours > UNASKED_HOURS_MAX)
		return problem_set(problem, -EFBIG,
		                   "%s would make %.1f hours of sound (%s); over %d hours is too long "
		                   "without --to, so mend a stray time, or use --from, --to or --speed",
		                   input_name(request->input), hours, outline->bounds, UNASKED_HOURS_MAX);
	return input_check_range(score, &request->range, request->input, problem);
}

static int read_score(struct request *request, struct score **score, struct problem *problem)
{
	struct stat status;

	if (request->preset.name && strpbrk(request->preset.name, "/.") &&
	    !stat(request->preset.name, &status))
		outputs_protect(&status);

	int error = input_open(score, request->input, problem);

	if (!error)
		error = input_place_range(*score, &request->range, request->input, problem);
	return error ? error : check_length(request, *score, problem);
}

static int open_master(struct wavs *wavs, const struct request *request)
{
	const int fd = outputs_open(request->output, wavs->problem);

	return fd < 0 ? fd
	              : wav_open_fd(&wavs->master, fd, request->output, request->sample_rate,
	                            MAX(request->n_speakers, 2), wavs->problem);
}

static int follow_mix(struct wavs *wavs)
{
	wavs->mix = wavs->rendering->newest;
	return stems_follow(&wavs->stems, wavs->rendering->preset, wavs->problem);
}

static int open_wavs(struct wavs *wavs, const struct request *request, const struct score *score)
{
	const int64_t end_ns =
		input_has_end(&request->range) ? request->range.to_ns : score_outline(score)->last_ns;
	const int64_t n_frames =
		llround(input_output_seconds(&request->range, end_ns) * request->sample_rate);
	int error = request->stems ? outputs_make_directory(request->stems, wavs->problem) : 0;

	wavs->first_frame = request->range.lead_ns / NS_PER_S * request->sample_rate;
	wavs->end_frame = input_has_end(&request->range) ? wavs->first_frame + n_frames : INT64_MAX;
	if (!error)
		error = open_master(wavs, request);
	if (!error && request->stems)
		error = follow_mix(wavs);

	/* For each file, on average. */
	const size_t n_files = 1 + wavs->stems.length;
	const uint64_t size =
		(uint64_t)n_frames * sizeof(float) * (MAX(request->n_speakers, 2) + 2 * wavs->stems.length);

	return error ? error : outputs_check_room(size / n_files, wavs->problem);
}

/* Returns the first error, which may be the one given. */
static int close_wavs(struct wavs *wavs, int error)
{
	struct problem later;
	int result = stems_close(&wavs->stems, error ? &later : wavs->problem);

	error = error ? error : result;
	result = wav_close(wavs->master, error ? &later : wavs->problem);
	return error ? error : result;
}

static int write_chunk(void *context, const struct player_chunk *chunk)
{
	struct wavs *wavs = context;
	const int64_t start = MAX(wavs->first_frame - wavs->frame, 0);
	const int64_t end = MIN(wavs->end_frame - wavs->frame, (int64_t)chunk->n_frames);

	wavs->frame += (int64_t)chunk->n_frames;
	if (start >= end)
		return 0;

	const size_t n_frames = (size_t)(end - start);
	int error = wav_write(wavs->master, chunk->speaker[0] ? chunk->speaker : chunk->master, (size_t)start,
	                      n_frames, wavs->problem);

	if (error || !wavs->stems.directory)
		return error;
	if (wavs->mix != wavs->rendering->newest)
		error = follow_mix(wavs);
	return error ? error : stems_write(&wavs->stems, chunk, (size_t)start, n_frames, wavs->problem);
}

static int render(struct request *request, struct score_render *rendering, struct score *score,
                  struct problem *problem)
{
	struct wavs wavs = { .stems = { .directory = request->stems, .sample_rate = request->sample_rate },
		             .rendering = rendering,
		             .problem = problem };

	score_render_begin(rendering, score, request->range.from_ns);
	request->range.lead_ns = score_render_lead_ns(rendering, &request->range);

	int error = open_wavs(&wavs, request, score);
	const struct score_render_output output = {
		.sample_rate = request->sample_rate,
		.n_speakers = request->n_speakers,
		.with_stems = request->stems != NULL,
		.end_frame = wavs.end_frame,
		.take_audio = write_chunk,
		.context = &wavs,
	};

	if (!error)
		error = score_render_play(rendering, &request->range, &output, problem);
	error = close_wavs(&wavs, error);
	if (!error)
		error = outputs_commit(problem);
	outputs_discard();
	return error;
}

int render_main(int argc, char **argv)
{
	struct request request = { .range = INPUT_WHOLE, .sample_rate = 48000 };
	struct score_render rendering = { 0 };
	struct score *score = NULL;
	struct problem problem;

	read_request(&request, argc, argv);
	/* A limit on file size then shows as a failed write. */
	signal(SIGXFSZ, SIG_IGN);

	int error = score_render_load(&rendering, &request.preset, &problem);

	if (!error)
		error = read_score(&request, &score, &problem);
	if (!error)
		error = render(&request, &rendering, score, &problem);
	score_close(score);
	score_render_end(&rendering);
	return error ? report_failure("%s", problem.text) : EXIT_DONE;
}
