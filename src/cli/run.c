/* earshot run: hears a command or a live process, here or through a pipe. */
#include "base/report.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/run/local_run.h"
#include "cli/run/remote.h"
#include "cli/run/via.h"

#include <limits.h>

enum { PROBES = N_SESSION_OPTIONS, PID, LOG, VIA, REMOTE_END, N_OPTIONS };

static const struct option_spec specs[N_OPTIONS] = {
	SESSION_OPTION_SPECS,
	[PROBES] = { "probes", 0, "LIST",
	             "among proc, cpu, trace, net, preload, otlp, default and none (proc,cpu)" },
	[PID] = { "pid", 0, "N", "hear a live process, until it ends or Ctrl-C" },
	[LOG] = { "log", 0, "FILE", "hear the lines added to this log too; may be repeated" },
	[VIA] = { "via", 0, "COMMAND", "run the probes through this, such as 'ssh HOST'" },
	[REMOTE_END] = { REMOTE_OPTION, 0, NULL, "be the other end of --via, which gives this itself" },
};

static const struct usage usage = {
	.name = "earshot run",
	.synopsis = "[OPTION]... (--pid N | [--] COMMAND [ARGUMENT]...)",
	.about = "Hear a command or a live process, and say where its time went. Needs no audio set-up.",
	.options = specs,
	.n_options = N_OPTIONS,
	.epilogue = "The command's input, output, signals and exit status pass through.\n",
	.stops_at_operand = true,
};

struct request {
	struct session session;
	struct local_run local;
	const char *probes, *pid, *via; /* as they were typed */
	size_t n_logs;
	bool is_remote_end;
};

static void take_option(struct request *request, struct options *options, int index)
{
	struct problem problem;

	switch (index) {
	case PROBES:
		if (probe_choice_parse(&request->local.probes, options->value, &problem))
			options_refuse(options, "--probes: %s", problem.text);
		request->probes = options->value;
		break;
	case PID:
		request->local.pid = (pid_t)options_integer(options, 1, INT_MAX);
		request->pid = options->value;
		break;
	case LOG:
		if (!*options->value || !strcmp(options->value, "-"))
			options_refuse(options, "--log needs the name of a file");
		if (request->n_logs == LOGS_MAX)
			options_refuse(options, "--log can be given at most %d times", LOGS_MAX);
		request->local.logs[request->n_logs++] = options->value;
		break;
	case VIA:
		if (!text_trim(text_of(options->value)).length)
			options_refuse(options, "--via needs a command, such as 'ssh HOST'");
		request->via = options->value;
		break;
	case REMOTE_END:
		if (options->argc > 2)
			options_refuse(options, "--" REMOTE_OPTION " goes alone");
		request->is_remote_end = true;
		break;
	default:
		session_take_option(&request->session, options, index);
	}
}

static void read_request(struct request *request, int argc, char **argv)
{
	struct options options;

	*request = (struct request){ .probes = "default", .local.probes = PROBES_DEFAULT };
	options_init(&options, &usage, argc, argv);
	for (int index; (index = options_next(&options)) != OPTIONS_END;)
		take_option(request, &options, index);
	if (request->pid && options.n_operands)
		options_refuse(&options, "give --pid or a command, not both");
	if (!request->pid && !options.n_operands && !request->is_remote_end)
		options_refuse(&options, "a command is needed, as in \"earshot run -- make\", or --pid");
	if (request->pid && request->local.probes & PROBE_BIT(PROBE_PRELOAD))
		options_refuse(&options, "preload cannot enter a live process: give a command, or use trace");
	if (request->pid && request->local.probes & PROBE_BIT(PROBE_OTLP))
		options_refuse(&options,
		               "otlp cannot redirect a live process: give a command, or use earshot-otlp");
	if (request->pid && !request->local.probes)
		options_refuse(&options, "--pid needs a probe");
	request->local.command = options.n_operands ? options.operands : NULL;
}

static int run_for_near_end(int argc, char **argv, const struct local_run_outlet *outlet)
{
	struct request request;

	read_request(&request, argc, argv);

	const int failure = local_run_prepare(&request.local);

	return failure ? failure : target_pass_on_status(local_run_run(&request.local, outlet));
}

static int run_there(struct request *request)
{
	const char *options[2 * (2 + LOGS_MAX) + 1] = { "--probes", request->probes };
	const struct via_request via = { request->via, options, request->local.command, request->local.probes,
		                         request->n_logs > 0 };
	const char **end = subprocess_add_option(options + 2, "--pid", request->pid);

	for (size_t i = 0; i < request->n_logs; i++)
		end = subprocess_add_option(end, "--log", request->local.logs[i]);
	return target_pass_on_status(via_run(&request->session, &via));
}

static int run_here(struct session *session, struct local_run *local)
{
	const int failure = local_run_prepare(local);

	if (failure)
		return failure;
	if (session_open(session))
		return EXIT_FAILED;
	report("other probes can join with --server %s", session->events);

	const int status = local_run_run(local, &(struct local_run_outlet){ .server = session->events });

	session_note_source(session, text_of(local->source));
	if (local->has_run)
		session_close(session, status);
	else
		session_abandon(session);
	return target_pass_on_status(status);
}

int run_main(int argc, char **argv)
{
	struct request request;

	read_request(&request, argc, argv);
	if (request.is_remote_end)
		return remote_serve(run_for_near_end);
	return request.via ? run_there(&request) : run_here(&request.session, &request.local);
}
