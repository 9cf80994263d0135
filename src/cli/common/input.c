#include "cli/common/input.h"

#include "base/clock.h"
#include "base/report.h"
#include "cli/common/outputs.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <unistd.h>

void input_take_option(struct excerpt_range *range, const struct options *options, int index)
{
	if (index == INPUT_SPEED)
		range->speed = options_number(options, 1e-4, 1e7);
	else
		*(index == INPUT_FROM ? &range->from_ns : &range->to_ns) =
			llround(options_number(options, 0, 1e9) * NS_PER_S);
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
