#include "base/options.h"

#include "base/number.h"
#include "base/report.h"
#include "config.h"

#include <assert.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdlib.h>

/* getopt_long() returns a long option's index plus this, which no letter reaches. */
enum { FIRST_LONG = 256, HELP_COLUMN = 26 };

enum { HELP, VERSION_OPTION, N_COMMON };

static const struct option_spec common[N_COMMON] = {
	[HELP] = { "help", 'h', NULL, "show this help" },
	[VERSION_OPTION] = { "version", 0, NULL, "show the version" },
};

static const struct option_spec *spec_at(const struct usage *usage, size_t index)
{
	return index < usage->n_options ? &usage->options[index] : &common[index - usage->n_options];
}

static void print_help(const struct usage *usage)
{
	printf("Usage: %s %s\n%s\n\n", usage->name, usage->synopsis, usage->about);
	for (size_t i = 0; i < usage->n_options + N_COMMON; i++) {
		const struct option_spec *spec = spec_at(usage, i);
		int width = spec->letter ? printf("  -%c, ", spec->letter) : printf("      ");

		width += printf("--%s %s", spec->name, spec->value ? spec->value : "");
		printf("%*s %s\n", MAX(HELP_COLUMN - width, 0), "", spec->help);
	}
	if (usage->epilogue)
		printf("\n%s", usage->epilogue);
}

static int argument_of(const struct option_spec *spec)
{
	if (!spec->value)
		return no_argument;
	return *spec->value == '[' ? optional_argument : required_argument;
}

static int call_getopt(const struct options *options)
{
	const struct usage *usage = options->usage;
	struct option longs[OPTIONS_MAX + N_COMMON + 1] = { 0 };
	char letters[2 * COUNT_OF(longs) + 2] = "";
	char *end = stpcpy(letters, usage->stops_at_operand ? "+:" : ":");

	for (size_t i = 0; i < usage->n_options + N_COMMON; i++) {
		const struct option_spec *spec = spec_at(usage, i);

		longs[i] = (struct option){ spec->name, argument_of(spec), NULL, FIRST_LONG + (int)i };
		if (spec->letter)
			*end++ = spec->letter;
		if (spec->letter && spec->value)
			*end++ = ':';
	}
	return getopt_long(options->argc, options->argv, letters, longs, NULL);
}

static size_t index_of(const struct usage *usage, int code)
{
	size_t index = 0;

	if (code >= FIRST_LONG)
		return (size_t)(code - FIRST_LONG);
	while (spec_at(usage, index)->letter != code)
		index++;
	return index;
}

static _Noreturn void refuse_option(const struct options *options, int code)
{
	if (code == ':' || optopt >= FIRST_LONG)
		options_refuse(options, "--%s %s",
		               spec_at(options->usage, index_of(options->usage, optopt))->name,
		               code == ':' ? "needs a value" : "takes no value");
	if (optopt)
		options_refuse(options, "unknown option -%c", optopt);
	options_refuse(options, "unknown option %s", options->argv[optind - 1]);
}

void options_init(struct options *options, const struct usage *usage, int argc, char **argv)
{
	assert(usage->n_options <= OPTIONS_MAX);
	*options = (struct options){ .usage = usage, .argc = argc, .argv = argv };
	optind = 0;
}

int options_next(struct options *options)
{
	const int code = call_getopt(options);

	if (code == -1) {
		options->operands = options->argv + optind;
		options->n_operands = options->argc - optind;
		return OPTIONS_END;
	}
	if (code == '?' || code == ':')
		refuse_option(options, code);

	const size_t index = index_of(options->usage, code);

	options->spec = spec_at(options->usage, index);
	options->value = optarg;
	if (index < options->usage->n_options)
		return (int)index;
	if (options->spec == &common[HELP])
		print_help(options->usage);
	else
		printf("%s %s\n", options->usage->name, PACKAGE_VERSION);
	exit(report_flush_output(EXIT_DONE));
}

char *const *options_following(const struct options *options)
{
	return options->argv + optind;
}

void options_take_following(struct options *options)
{
	options->value = options->argv[optind++];
}

double options_number(const struct options *options, double low, double high)
{
	double value;

	if (number_parse(text_of(options->value), &value) || value < low || value > high)
		options_refuse(options, "--%s takes a number from %.15g to %.15g, not \"%s\"",
		               options->spec->name, low, high, options->value);
	return value;
}

long options_integer(const struct options *options, long low, long high)
{
	char *end;
	const long value = strtol(options->value, &end, 10);

	if (end == options->value || *end || value < low || value > high)
		options_refuse(options, "--%s takes a whole number from %ld to %ld, not \"%s\"",
		               options->spec->name, low, high, options->value);
	return value;
}

int64_t options_duration_ns(const struct options *options)
{
	int64_t ns;

	if (number_parse_duration(text_of(options->value), &ns))
		options_refuse(options, "--%s takes a length of time, such as 90s, 10m or 1h, not \"%s\"",
		               options->spec->name, options->value);
	return ns;
}

void options_limit_operands(const struct options *options, int most)
{
	if (options->n_operands > most)
		options_refuse(options, "unexpected argument \"%s\"", options->operands[most]);
}

void options_refuse(const struct options *options, const char *format, ...)
{
	struct problem problem;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(problem.text, sizeof(problem.text), format, arguments);
	va_end(arguments);
	report("%s (see %s --help)", problem.text, options->usage->name);
	exit(EXIT_USAGE);
}
