/* IN, --from, --to and --speed, which the subcommands that read a file of events share. */
#pragma once

#include "base/options.h"
#include "score/excerpt.h"

/* A subcommand's table of options starts with these. */
enum { INPUT_FROM, INPUT_TO, INPUT_SPEED, N_INPUT_OPTIONS };

#define INPUT_OPTION_SPECS                                                                                   \
	[INPUT_FROM] = { "from", 0, "T", "start at this second of the input, or time of day" },              \
	[INPUT_TO] = { "to", 0, "T", "end at this second or time" },                                         \
	[INPUT_SPEED] = { "speed", 0, "X", "run the events X times as fast, with the same tuning" }

#define INPUT_EPILOGUE                                                                                       \
	"IN is a recording, a CSV file with the columns time,type,quality[,source], or - for\n"              \
	"standard input. See earshot-recording(5) and earshot-csv(5).\n"

#define INPUT_WHOLE ((struct excerpt_range){ .to_ns = INT64_MAX, .speed = 1 })

/* These two exit on wrong usage. The first takes the latest option, which is one of those above. */
void input_take_option(struct excerpt_range *range, const struct options *options, int index);
void input_check(const struct excerpt_range *range, const struct options *options);

static inline bool input_has_end(const struct excerpt_range *range)
{
	return range->to_ns != INT64_MAX;
}

/* How far into the output a time of the input comes, in seconds. */
double input_output_seconds(const struct excerpt_range *range, int64_t ns);

/* "standard input" for "-". */
const char *input_name(const char *path);

/* Reads all of it, reports any warning, and keeps outputs_open() from replacing it. Returns 0 or -errno. */
int input_open(struct score **out, const char *path, struct problem *problem);

/* Turns the range's times of day into the score's time. Call it before the range is used. Returns 0 or
 * -EINVAL. */
int input_place_range(const struct score *score, struct excerpt_range *range, const char *path,
                      struct problem *problem);

/* Without an end, refuses a range that holds nothing. Returns 0 or -EINVAL. */
int input_check_range(const struct score *score, const struct excerpt_range *range, const char *path,
                      struct problem *problem);
