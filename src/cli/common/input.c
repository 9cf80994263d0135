#include "cli/common/input.h"

#include "base/clock.h"
#include "base/number.h"
#include "base/report.h"
#include "cli/common/outputs.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <unistd.h>

enum { SECONDS_MAX = 1000000000 };

/* A time of day gives unplaced_ns for now. */
static int64_t read_moment(const struct options *options, struct time_of_day *time, int64_t unplaced_ns)
{
	double seconds;

	*time = (struct time_of_day){ 0 };
	if (!number_parse(text_of(options->value), &seconds))
		return llround(options_number(options, 0, SECONDS_MAX) * NS_PER_S);
	if (!time_of_day_parse(text_of(options->value), time))
		options_refuse(options,
		               "--%s takes a number of seconds, or a time such as 16:16:45 or "
		               "2024-05-31T16:16:45Z, not \"%s\"",
		               options->spec->name, options->value);
	return unplaced_ns;
}

void input_take_option(struct excerpt_range *range, const struct options *options, int index)
{
	if (index == INPUT_SPEED)
		range->speed = options_number(options, 1e-4, 1e7);
	else if (index == INPUT_FROM)
		range->from_ns = read_moment(options, &range->from_time, 0);
	else
		range->to_ns = read_moment(options, &range->to_time, INT64_MAX - 1);
}

void input_check(const struct excerpt_range *range, const struct options *options)
{
	if (!options->n_operands)
		options_refuse(options, "a file of events is needed, or - for standard input");
	if (range->to_ns <= range->from_ns)
		options_refuse(options, "--to must be later than --from");
}

double input_output_seconds(const struct excerpt_range *range, int64_t ns)
{
	return (double)(ns - range->from_ns) / NS_PER_S / range->speed;
}

const char *input_name(const char *path)
{
	return strcmp(path, "-") ? path : "standard input";
}

int input_open(struct score **out, const char *path, struct problem *problem)
{
	const int fd = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
	struct stat status;

	if (fd < 0)
		return problem_set(problem, -errno, "cannot read %s: %s", input_name(path), strerror(errno));
	if (!fstat(fd, &status))
		outputs_protect(&status);

	const int error = score_open(out, fd, input_name(path), problem);

	close(fd);
	if (!error && *score_outline(*out)->warning.text)
		report("%s", score_outline(*out)->warning.text);
	return error;
}

static int64_t last_ns_of(const struct score_outline *outline)
{
	return MAX(outline->last_ns, outline->stacks.last_ns);
}

static int refuse_time(const struct score_outline *outline, const char *complaint, const char *path,
                       struct problem *problem)
{
	char shown[2][32];

	for (int i = 0; i < 2; i++) {
		const time_t seconds =
			(time_t)(wall_clock_at(&outline->clock, i ? last_ns_of(outline) : 0) / NS_PER_S);
		struct tm time = { 0 };

		localtime_r(&seconds, &time);
		strftime(shown[i], sizeof(shown[i]), "%F %T", &time);
	}
	return problem_set(problem, -EINVAL, "%s: %s runs from %s to %s", complaint, input_name(path),
	                   shown[0], shown[1]);
}

int input_place_range(const struct score *score, struct excerpt_range *range, const char *path,
                      struct problem *problem)
{
	const struct score_outline *outline = score_outline(score);

	if (!range->from_time.is_given && !range->to_time.is_given)
		return 0;
	if (!outline->has_time_of_day)
		return problem_set(problem, -EINVAL,
		                   "%s does not say the time of day; give --from and --to in seconds",
		                   input_name(path));
	if (range->from_time.is_given) {
		range->from_ns =
			MAX(time_of_day_place(&range->from_time, &outline->clock, 0, last_ns_of(outline)), 0);
		if (range->from_ns > last_ns_of(outline))
			return refuse_time(outline, "--from is past the last event", path, problem);
	}
	if (range->to_time.is_given)
		range->to_ns = MIN(time_of_day_place(&range->to_time, &outline->clock, range->from_ns,
		                                     last_ns_of(outline)),
		                   SECONDS_MAX * NS_PER_S);
	if (range->to_ns <= range->from_ns)
		return refuse_time(outline,
		                   range->from_ns ? "--to must be later than --from"
		                                  : "--to is before the start",
		                   path, problem);
	return 0;
}

int input_check_range(const struct score *score, const struct excerpt_range *range, const char *path,
                      struct problem *problem)
{
	const struct score_outline *outline = score_outline(score);

	if (input_has_end(range))
		return 0;
	if (!outline->has_events)
		return problem_set(problem, -EINVAL, "%s has no events", input_name(path));
	if (outline->last_ns < range->from_ns)
		return problem_set(problem, -EINVAL, "--from is past the last event of %s, at %.9g s",
		                   input_name(path), (double)outline->last_ns / NS_PER_S);
	return 0;
}
