/* earshot render: a file of events to a WAV, with no JACK and no waiting. */
#include "base/clock.h"
#include "base/options.h"
#include "base/report.h"
#include "cli/commands.h"
#include "cli/outputs.h"
#include "cli/preset_options.h"
#include "patch/player.h"
#include "score/excerpt.h"
#include "score/wav.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <signal.h>
#include <unistd.h>

enum {
	/* Played unheard before --from, so that the cut opens on the sound as it was by then. */
	LEAD_S = 10,
	/* A steady cog takes a minute to sink. */
	HABITUATING_LEAD_S = 70,
	/* More than this is likelier a stray time than a wish, unless --to says so. */
	UNASKED_HOURS_MAX = 6,
	HOURS_MAX = 1000,
	S_PER_HOUR = 3600,
};

enum { OUTPUT, FROM, TO, SPEED, RATE, STEMS, PRESET, MAP, N_OPTIONS };

static const struct option_spec specs[N_OPTIONS] = {
	[OUTPUT] = { "output", 'o', "OUT.wav", "the file to write" },
	[FROM] = { "from", 0, "S", "start at this second of the input" },
	[TO] = { "to", 0, "S", "end at this second (default: when the sound has died away)" },
	[SPEED] = { "speed", 0, "X", "run the events X times as fast, with the same tuning" },
	[RATE] = { "rate", 0, "HZ", "sample rate (default: 48000)" },
	[STEMS] = { "stems", 0, "DIR", "also write DIR/EFFECT.wav for each effect" },
	[PRESET] = { "preset", 0, "NAME|FILE", "the effects and rules to use" },
	[MAP] = { "map", 0, "PATTERN=EFFECT", "add a rule after the preset's; may be repeated" },
};

static const struct usage usage = {
	.name = "earshot render",
	.synopsis = "[OPTION]... IN -o OUT.wav",
	.summary = "Turn a file of events into sound.",
	.options = specs,
	.n_options = N_OPTIONS,
	.epilogue = "IN is a CSV file with the columns time,type,quality[,source], or - for standard input.\n"
		    "Time is in seconds, or is a date or an epoch time. See earshot-csv(5).\n",
};

struct request {
	const char *input, *output, *stems;
	struct excerpt_range range;
	bool has_end;
	unsigned sample_rate;
	struct preset_options preset;
};

struct takes {
	struct wav *master, *stem[EFFECTS_MAX];
	int64_t frame;                  /* the player's next */
	int64_t first_frame, end_frame; /* those that go in the files */
	struct problem *problem;
};

static int64_t read_time_ns(const struct options *options)
{
	return llround(options_number(options, 0, 1e9) * NS_PER_S);
}

static void read_option(struct request *request, const struct options *options, int option)
{
	switch (option) {
	case OUTPUT:
		request->output = options->value;
		break;
	case FROM:
		request->range.from_ns = read_time_ns(options);
		break;
	case TO:
		request->range.to_ns = read_time_ns(options);
		request->has_end = true;
		break;
	case SPEED:
		request->range.speed = options_number(options, 1e-4, 1e7);
		break;
	case RATE:
		request->sample_rate = (unsigned)options_integer(options, SAMPLE_RATE_MIN, SAMPLE_RATE_MAX);
		break;
	case STEMS:
		request->stems = options->value;
		break;
	case PRESET:
		request->preset.name = options->value;
		break;
	default:
		preset_options_add_map(&request->preset, options);
	}
}

/* How far into the output a time of the input comes. */
static double output_seconds(const struct request *request, int64_t ns)
{
	return (double)(ns - request->range.from_ns) / NS_PER_S / request->range.speed;
}

static void read_request(struct request *request, int argc, char **argv)
{
	struct options options;

	options_init(&options, &usage, argc, argv);
	for (int option; (option = options_next(&options)) != OPTIONS_END;)
		read_option(request, &options, option);
	options_limit_operands(&options, 1);
	request->input = options.operands[0];
	if (!request->input)
		options_refuse(&options, "a file of events is needed, or - for standard input");
	if (!request->output || !*request->output || !strcmp(request->output, "-"))
		options_refuse(&options, "a file to write is needed, such as -o out.wav");
	if (request->range.to_ns <= request->range.from_ns)
		options_refuse(&options, "--to must be later than --from");
	if (request->has_end && output_seconds(request, request->range.to_ns) > HOURS_MAX * S_PER_HOUR)
		options_refuse(&options, "--to asks for more than %d hours of sound", HOURS_MAX);
}

static int64_t lead_ns(const struct request *request, const struct preset *preset)
{
	const int longest_s = preset->master.habituate > 0 ? HABITUATING_LEAD_S : LEAD_S;

	return (int64_t)fmin(ceil(-output_seconds(request, 0)), longest_s) * NS_PER_S;
}

static int check_length(const struct request *request, const struct score_outline *outline, const char *name,
                        struct problem *problem)
{
	const double hours = output_seconds(request, outline->last_ns) / S_PER_HOUR;

	if (request->has_end)
		return 0;
	if (!outline->has_events)
		return problem_set(problem, -EINVAL, "%s has no events", name);
	if (hours < 0)
		return problem_set(problem, -EINVAL, "--from is past the last event of %s, at %.9g s", name,
		                   (double)outline->last_ns / NS_PER_S);
	if (hours > UNASKED_HOURS_MAX)
		return problem_set(problem, -EFBIG,
		                   "%s would make %.1f hours of sound (%s); over %d hours is too long "
		                   "without --to, so mend a stray time, or use --from, --to or --speed",
		                   name, hours, outline->bounds, UNASKED_HOURS_MAX);
	return 0;
}

static int read_score(const struct request *request, struct score **score, struct problem *problem)
{
	const bool is_standard = !strcmp(request->input, "-");
	const char *name = is_standard ? "standard input" : request->input;
	const int fd = is_standard ? dup(STDIN_FILENO) : open(name, O_RDONLY | O_CLOEXEC);
	struct stat status;

	if (fd < 0)
		return problem_set(problem, -errno, "cannot read %s: %s", name, strerror(errno));
	if (!fstat(fd, &status))
		outputs_protect(&status);
	if (request->preset.name && strpbrk(request->preset.name, "/.") &&
	    !stat(request->preset.name, &status))
		outputs_protect(&status);

	const int error = score_open(score, fd, name, problem);

	close(fd);
	return error ? error : check_length(request, score_outline(*score), name, problem);
}

static int open_take(struct wav **wav, const char *path, unsigned sample_rate, struct problem *problem)
{
	const int fd = outputs_open(path, problem);

	return fd < 0 ? fd : wav_open_fd(wav, fd, path, sample_rate, problem);
}

static int open_stems(struct takes *takes, const struct request *request, const struct preset *preset)
{
	int error = 0;

	for (size_t i = 0; i < EFFECTS_MAX && !error; i++) {
		char path[PATH_MAX + EFFECT_NAME_MAX + sizeof("/.wav")];

		if (!preset->effect[i].kind)
			continue;
		snprintf(path, sizeof(path), "%s/%s.wav", request->stems, preset->effect[i].name);
		error = open_take(&takes->stem[i], path, request->sample_rate, takes->problem);
	}
	return error;
}

static int open_takes(struct takes *takes, const struct request *request, const struct preset *preset,
                      const struct score *score)
{
	const int64_t end_ns = request->has_end ? request->range.to_ns : score_outline(score)->last_ns;
	const int64_t n_frames = llround(output_seconds(request, end_ns) * request->sample_rate);
	int error = request->stems ? outputs_make_directory(request->stems, takes->problem) : 0;

	takes->first_frame = request->range.lead_ns / NS_PER_S * request->sample_rate;
	takes->end_frame = request->has_end ? takes->first_frame + n_frames : INT64_MAX;
	if (!error)
		error = open_take(&takes->master, request->output, request->sample_rate, takes->problem);
	if (!error && request->stems)
		error = open_stems(takes, request, preset);
	return error ? error : outputs_check_room((uint64_t)n_frames * WAV_FRAME_SIZE, takes->problem);
}

/* Returns the first error, which may be the one given. */
static int close_takes(struct takes *takes, int error)
{
	for (size_t i = 0; i <= EFFECTS_MAX; i++) {
		struct problem later;
		const int result = wav_close(i < EFFECTS_MAX ? takes->stem[i] : takes->master,
		                             error ? &later : takes->problem);

		error = error ? error : result;
	}
	return error;
}

static int write_chunk(void *context, const struct player_chunk *chunk)
{
	struct takes *takes = context;
	const int64_t start = MAX(takes->first_frame - takes->frame, 0);
	const int64_t end = MIN(takes->end_frame - takes->frame, (int64_t)chunk->n_frames);

	takes->frame += (int64_t)chunk->n_frames;
	if (start >= end)
		return 0;

	const size_t n_frames = (size_t)(end - start);
	int error = wav_write(takes->master, chunk->master[0] + start, chunk->master[1] + start, n_frames,
	                      takes->problem);

	for (size_t i = 0; i < EFFECTS_MAX && !error; i++)
		if (takes->stem[i])
			error = wav_write(takes->stem[i], chunk->stem[i][0] + start,
			                  chunk->stem[i][1] + start, n_frames, takes->problem);
	return error;
}

static int add_to_player(void *player, const struct events *events)
{
	return player_add(player, events);
}

static int play(struct takes *takes, const struct request *request, const struct preset *preset,
                struct score *score)
{
	struct player *player =
		player_new(preset, request->sample_rate, request->stems != NULL, write_chunk, takes);

	if (!player)
		return problem_set(takes->problem, -ENOMEM, "no memory for the effects");

	int error = excerpt_play(score, &request->range, add_to_player, player, takes->problem);

	if (!error)
		error = request->has_end ? player_finish_at(player, takes->end_frame) : player_finish(player);
	player_free(player);
	return error == -ENOBUFS ? problem_set(takes->problem, error, "too many events at once") : error;
}

static int render(const struct request *request, const struct preset *preset, struct score *score,
                  struct problem *problem)
{
	const char *warning = score_outline(score)->warning.text;
	struct takes takes = { .problem = problem };
	int error = open_takes(&takes, request, preset, score);

	if (!error && *warning)
		report("%s", warning);
	if (!error)
		error = play(&takes, request, preset, score);
	error = close_takes(&takes, error);
	if (!error)
		error = outputs_commit(problem);
	outputs_discard();
	return error;
}

int render_main(int argc, char **argv)
{
	struct request request = { .range = { .to_ns = INT64_MAX, .speed = 1 }, .sample_rate = 48000 };
	struct preset *preset = NULL;
	struct score *score = NULL;
	struct problem problem;

	read_request(&request, argc, argv);
	/* A limit on file size then shows as a failed write. */
	signal(SIGXFSZ, SIG_IGN);

	int error = preset_options_load(&request.preset, &preset, &problem);

	if (!error) {
		request.range.lead_ns = lead_ns(&request, preset);
		error = read_score(&request, &score, &problem);
	}
	if (!error)
		error = render(&request, preset, score, &problem);
	score_close(score);
	preset_free(preset);
	return error ? report_failure("%s", problem.text) : EXIT_DONE;
}
