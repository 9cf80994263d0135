/* Command lines, from one table that serves both parsing and --help. Wrong usage exits with status 2. */
#pragma once

#include "base/macros.h"
#include "base/problem.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { OPTIONS_END = -1, OPTIONS_MAX = 32 };

struct option_spec {
	const char *name;  /* without the dashes */
	char letter;       /* or 0 */
	const char *value; /* such as "ADDR", or "[ADDR]" if it may be left out; NULL for a switch */
	const char *help;
};

struct usage {
	const char *name;     /* "earshot render" */
	const char *synopsis; /* "[OPTION]... IN -o OUT.wav" */
	const char *about;
	const struct option_spec *options;
	size_t n_options;
	const char *epilogue;  /* whole lines printed last, or NULL */
	bool stops_at_operand; /* what follows the first operand is not ours, even if it starts with a dash */
};

struct options {
	const struct usage *usage;
	int argc;
	char **argv;
	const struct option_spec *spec; /* the latest option, and its value */
	const char *value;
	char **operands; /* set at OPTIONS_END; ends with NULL */
	int n_operands;
};

/* Skips argv[0]. One command line at a time: getopt's state is global. */
void options_init(struct options *options, const struct usage *usage, int argc, char **argv);

/* The next option's index in usage->options, or OPTIONS_END. Answers --help and --version, and exits. */
int options_next(struct options *options);

/* An option whose value may be left out has one only after "=", or if the caller takes the next word for it.
 * The words that follow the latest option end with NULL. */
char *const *options_following(const struct options *options);
void options_take_following(struct options *options);

/* The latest option's value, which must be within [low, high]. */
double options_number(const struct options *options, double low, double high);
long options_integer(const struct options *options, long low, long high);

/* The latest option's value as a length of time, such as 90s, 10m, 1.5h or 1h30m. A bare number is seconds.
 */
int64_t options_duration_ns(const struct options *options);

/* Refuses more operands than that. */
void options_limit_operands(const struct options *options, int most);

/* Reports wrong usage, points to --help, and exits. */
_Noreturn void options_refuse(const struct options *options, const char *format, ...) PRINTF_LIKE(2, 3);
