/* The main() of every probe: its command line, and where its batches go. */
#include "probes/runner.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <unistd.h>

enum { SERVER, SOURCE, OMIT, READY_FD, N_SHARED };

static const struct option_spec shared[N_SHARED] = {
	[SERVER] = { "server", 0, "ADDR",
	             "send there, or to standard output if - ($EARSHOT_SERVER, localhost)" },
	[SOURCE] = { "source", 0, "NAME", "say who is sending (HOST/PROGRAM)" },
	[OMIT] = { "omit", 0, "TYPE,...", "do not send those types" },
	[READY_FD] = { "ready-fd", 0, "FD", "write a newline to that descriptor once watching" },
};

static int read_ready_fd(const struct options *options)
{
	const int fd = (int)options_integer(options, 0, INT_MAX);

	if (fcntl(fd, F_GETFD) < 0)
		options_refuse(options, "--ready-fd: descriptor %d is not open", fd);
	return fd;
}

/* Fills values with those of the shared options, which follow the probe's own. */
static void read_command_line(struct options *options, const char *values[N_SHARED], int *ready_fd)
{
	const int n_own = (int)probe_kind.usage.n_options;

	for (int index; (index = options_next(options)) != OPTIONS_END;) {
		if (index < n_own)
			probe_kind.take_option(options, index);
		else if (index - n_own == READY_FD)
			*ready_fd = read_ready_fd(options);
		else if (*options->value)
			values[index - n_own] = options->value;
		else
			options_refuse(options, "--%s needs a value", options->spec->name);
	}
	if (probe_kind.take_operands)
		probe_kind.take_operands(options);
	else
		options_limit_operands(options, 0);
}

static int open_outlet(struct outlet *outlet, const struct options *options, const char *option)
{
	const char *server = outlet_choose_server(option);
	const char *origin = option ? "--server" : "EARSHOT_SERVER";
	struct endpoint endpoint;
	struct problem problem;

	if (!strcmp(server, "-")) {
		if (isatty(STDOUT_FILENO))
			options_refuse(options, "%s: batches are binary, and standard output is a terminal",
			               origin);
		outlet_open_stream(outlet, STDOUT_FILENO, &probe_is_stopping);
		return EXIT_DONE;
	}

	int error = outlet_find_server(&endpoint, server, &problem);

	if (error == -EINVAL)
		options_refuse(options, "%s: %s", origin, problem.text);
	if (error)
		return report_failure("%s", problem.text);
	error = outlet_open_udp(outlet, &endpoint);
	if (!error && endpoint_is_loopback(&endpoint))
		outlet_watch_for_refusal(outlet);
	return error ? report_failure("cannot open a socket for %s: %s", server, strerror(-error))
	             : EXIT_DONE;
}

int main(int argc, char **argv)
{
	static struct probe probe = { .ready_fd = -1 };
	struct option_spec specs[OPTIONS_MAX];
	struct usage usage = probe_kind.usage;
	struct options options;
	const char *values[N_SHARED] = { NULL };
	char source[WIRE_TEXT_MAX + 1];

	assert(usage.n_options + N_SHARED <= OPTIONS_MAX);
	for (size_t i = 0; i < usage.n_options; i++)
		specs[i] = usage.options[i];
	memcpy(specs + usage.n_options, shared, sizeof(shared));
	usage.options = specs;
	usage.n_options += N_SHARED;
	options_init(&options, &usage, argc, argv);
	read_command_line(&options, values, &probe.ready_fd);
	probe.omitted = values[OMIT];
	if (!values[SOURCE])
		values[SOURCE] =
			batcher_default_source(source, probe_kind.program ? probe_kind.program() : NULL);
	if (open_outlet(&probe.outlet, &options, values[SERVER]))
		return EXIT_FAILED;
	batcher_init(&probe.batcher, &probe.outlet, values[SOURCE]);
	probe_catch_signals();

	const int status = probe_finish(&probe, probe_kind.run(&probe));

	outlet_close(&probe.outlet);
	return status;
}
