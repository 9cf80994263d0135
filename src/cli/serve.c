/* earshot serve */
#include "cli/serve/serve.h"

#include "base/report.h"
#include "cli/commands.h"
#include "cli/common/channels_option.h"
#include "cli/common/web_options.h"
#include "cli/serve/audio_system.h"
#include "cli/serve/nsm_session.h"
#include "cli/serve/tablet_setup.h"
#include "lib/flush_interval.h"
#include "net/address_option.h"
#include "score/memory/memory.h"
#include "wire/composer.h"
#include "wire/statsd.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>

enum { DELAY_DEFAULT_MS = 20, DELAY_MAX_MS = 5000 };

static const struct option_spec specs[] = {
	[SERVE_LISTEN] = { "listen", 0, "ADDR", "where events arrive (default: loopback, port 7440)" },
	[SERVE_COMPOSER] = { "composer", 0, "ADDR",
	                     "also take acoustic_profiler's packets (their port is 8888)" },
	[SERVE_STATSD] = { "statsd", 0, "ADDR", "also take StatsD and DogStatsD lines (their port is 8125)" },
	[SERVE_NATS] = { "nats", 0, "URL", "also take batches from NATS; commas part a cluster's nodes" },
	[SERVE_SUBJECT] = { "subject", 0, "SUBJECT",
	                    "only those sources (default: earshot.>); may be repeated" },
	[SERVE_OSC] = { "osc", 0, "ADDR", "where OSC arrives (default: loopback, port 7441)" },
	[SERVE_OSC_REPLY] = { "osc-reply", 0, "PORT",
	                      "send the state to that port of every host that sends OSC" },
	[SERVE_TABLET] = { "tablet", 0, NULL,
	                   "open OSC to the local network, and say what to type into TouchOSC" },
	[SERVE_ALLOW] = { "allow", 0, "CIDR", "take events and OSC only from that network; may be repeated" },
	[SERVE_NAME] = { "name", 0, "CLIENT", "the JACK client's name (default: earshot)" },
	[SERVE_NO_CONNECT] = { "no-connect", 0, NULL, "do not connect to the speakers" },
	[SERVE_CHANNELS] = CHANNELS_OPTION_SPEC,
	[SERVE_DELAY] = { "delay", 0, "MS", "the least time allowed for jitter (default: 20)" },
	[SERVE_MAX_DELAY] = { "max-delay", 0, "MS",
	                      "the most, for a sender that keeps coming late (default: 250 more)" },
	[SERVE_PRESET] = { "preset", 0, "NAME|FILE", "the effects and rules (default: default)" },
	[SERVE_MAP] = { "map", 0, "PATTERN=EFFECT", "a further rule; may be repeated" },
	[SERVE_RECORD] = { "record", 0, "FILE", "keep the events, notes and control changes there" },
	[SERVE_FORCE] = { "force", 0, NULL, "let --record replace a file" },
	[SERVE_MEMORY] = { "memory", 0, "MIB",
	                   "room to remember the last hour in (default: 64; 0 for none)" },
	[SERVE_OUTPUT] = { "output", 'o', "OUT.wav", "play into a file, and not through JACK" },
	[SERVE_QUIET] = { "quiet", 'q', NULL, "print nothing but errors" },
	[SERVE_SUPERVISED] = { "supervised", 0, NULL,
	                       "exit with 2 if starting again would fail the same way" },
	[SERVE_WEB] = { "web", 0, "ADDR", "let browsers listen and look there (the usual port is 7442)" },
	[SERVE_WEB_HOST] = { "web-host", 0, "NAME[:PORT]",
	                     "a further name for the page, such as a proxy's; may be repeated" },
	[SERVE_WEB_TOKENS] = { "web-tokens", 0, "FILE",
	                       "keep the links' tokens there, so that they outlast a restart" },
	[SERVE_CONTROL_FD] = { "control-fd", 0, "FD", "report readiness there, and stop when it closes" },
};

const struct usage serve_usage = {
	.name = "earshot serve",
	.synopsis = "[OPTION]...",
	.about = "Receive events from probes, and play them through JACK or PipeWire.",
	.options = specs,
	.n_options = COUNT_OF(specs),
};

static void add_subject(struct options *options, struct bus_settings *nats)
{
	struct problem problem;

	if (bus_check_subject(options->value, &problem))
		options_refuse(options, "--subject: %s", problem.text);
	for (size_t i = 0; i < nats->n_subjects; i++)
		if (!strcmp(nats->subject[i], options->value))
			return;
	if (nats->n_subjects == BUS_SUBJECTS_MAX)
		options_refuse(options, "too many subjects: the limit is %d", BUS_SUBJECTS_MAX);
	/* Not refused, as NATS can be set up to rename subjects. */
	if (!bus_subject_is_ours(options->value))
		report("--subject: \"%s\" may hear nothing, as a relay's subjects begin with \"%s\"",
		       options->value, BUS_SUBJECT_ROOT);
	nats->subject[nats->n_subjects++] = options->value;
}

static void read_web_option(struct options *options, int option, struct web_settings *web)
{
	if (option == SERVE_WEB) {
		web->address = options_address(options, WEB_PORT);
		web->is_on = true;
	} else if (option == SERVE_WEB_HOST) {
		web_options_add_host(web, options);
	} else {
		web->token_file = options->value;
	}
}

/* Returns false for an option that is not about what it listens to. */
static bool read_input_option(struct options *options, int option, struct server_settings *settings)
{
	struct problem problem;

	switch (option) {
	case SERVE_LISTEN:
		settings->events = options_address(options, EVENTS_PORT);
		break;
	case SERVE_COMPOSER:
		settings->composer = options_address(options, COMPOSER_PORT);
		settings->has_composer = true;
		break;
	case SERVE_STATSD:
		settings->statsd = options_address(options, STATSD_PORT);
		settings->has_statsd = true;
		break;
	case SERVE_NATS:
		if (bus_check_url(options->value, &problem))
			options_refuse(options, "--nats: %s", problem.text);
		settings->nats.url = options->value;
		break;
	case SERVE_SUBJECT:
		add_subject(options, &settings->nats);
		break;
	case SERVE_OSC:
		settings->osc = options_address(options, OSC_PORT);
		break;
	case SERVE_OSC_REPLY:
		settings->reply_port = (uint16_t)options_integer(options, 1, UINT16_MAX);
		break;
	case SERVE_ALLOW:
		if (allow_add(&settings->allow_events, options->value, &problem))
			options_refuse(options, "--allow: %s", problem.text);
		settings->allow_osc = settings->allow_events;
		break;
	default:
		return false;
	}
	return true;
}

static void read_option(struct options *options, int option, struct server_settings *settings,
                        struct preset_options *mix)
{
	if (read_input_option(options, option, settings))
		return;
	switch (option) {
	case SERVE_TABLET:
	case SERVE_SUPERVISED:
		break;
	case SERVE_NAME:
		settings->jack.name = options->value;
		break;
	case SERVE_NO_CONNECT:
		settings->jack.connects = false;
		break;
	case SERVE_CHANNELS:
		settings->n_speakers = channels_option_speakers(options);
		break;
	case SERVE_DELAY:
		settings->delay_ns = (int64_t)(options_number(options, 0, DELAY_MAX_MS) * NS_PER_MS);
		break;
	case SERVE_MAX_DELAY:
		settings->delay_max_ns = (int64_t)(options_number(options, 0, DELAY_MAX_MS) * NS_PER_MS);
		break;
	case SERVE_PRESET:
		mix->name = options->value;
		break;
	case SERVE_MAP:
		preset_options_add_map(mix, options);
		break;
	case SERVE_RECORD:
		settings->recording = options->value;
		break;
	case SERVE_FORCE:
		settings->replaces_recording = true;
		break;
	case SERVE_MEMORY:
		settings->memory_size = (size_t)options_integer(options, 0, MEMORY_MIB_MAX) << 20;
		if (settings->memory_size && settings->memory_size < (size_t)MEMORY_MIB_MIN << 20)
			options_refuse(options, "--memory takes 0, or at least %d", MEMORY_MIB_MIN);
		break;
	case SERVE_OUTPUT:
		settings->wav = options->value;
		break;
	case SERVE_WEB:
	case SERVE_WEB_HOST:
	case SERVE_WEB_TOKENS:
		read_web_option(options, option, &settings->web);
		break;
	case SERVE_QUIET:
		settings->is_quiet = settings->nats.is_quiet = true;
		break;
	default:
		settings->lifeline_fd = (int)options_integer(options, 0, INT_MAX);
		if (fcntl(settings->lifeline_fd, F_GETFD) < 0)
			options_refuse(options, "--control-fd %s is not open", options->value);
	}
}

static int report_start_failure(int control_fd, int error, const struct problem *problem)
{
	const char *cause = error == -ENODEV ? "audio" : "other";

	if (control_fd < 0)
		return report_failure("%s", problem->text);
	dprintf(control_fd, "failed %s %s\n", error == -EADDRINUSE ? "port" : cause, problem->text);
	return EXIT_FAILED;
}

/* A file or an option is wrong. The sound server, a port or the network may yet come, so those are not. */
static bool is_permanent(int error)
{
	static const int errors[] = { EEXIST, EINVAL, ENOENT, ENOTDIR,     EISDIR,
		                      EACCES, EROFS,  ELOOP,  ENAMETOOLONG };

	for (size_t i = 0; i < COUNT_OF(errors); i++)
		if (error == -errors[i])
			return true;
	return false;
}

static void report_ready(int control_fd, const struct server *server)
{
	char events[ENDPOINT_TEXT_SIZE];
	char osc[ENDPOINT_TEXT_SIZE];

	if (control_fd < 0)
		return;
	endpoint_format(server_events_endpoint(server), events);
	endpoint_format(server_osc_endpoint(server), osc);
	if (server_link(server, true))
		dprintf(control_fd, "ready %s %s %s %s\n", events, osc, server_link(server, true),
		        server_link(server, false));
	else
		dprintf(control_fd, "ready %s %s\n", events, osc);
}

void serve_request_init(struct serve_request *request)
{
	*request = (struct serve_request){ 0 };
	request->settings = (struct server_settings){
		.events.port = EVENTS_PORT,
		.osc.port = OSC_PORT,
		.delay_ns = DELAY_DEFAULT_MS * NS_PER_MS,
		.delay_max_ns = DELAY_MAX_UNSET,
		.memory_size = (size_t)MEMORY_MIB_DEFAULT << 20,
		.jack.connects = true,
		.lifeline_fd = -1,
	};
}

void serve_request_read(struct serve_request *request, int argc, char **argv)
{
	struct options options;
	struct problem problem;
	const int flush_ms = flush_interval_choose_ms(&problem);

	/* So that one setting shortens both of an event's waits. */
	if (flush_ms > 0 && flush_ms < DELAY_DEFAULT_MS)
		request->settings.delay_ns = flush_ms * NS_PER_MS;
	options_init(&options, &serve_usage, argc, argv);
	for (int option; (option = options_next(&options)) != OPTIONS_END;) {
		read_option(&options, option, &request->settings, &request->mix);
		request->is_for_tablet |= option == SERVE_TABLET;
		request->is_supervised |= option == SERVE_SUPERVISED;
	}
	options_limit_operands(&options, 0);
	if (flush_ms < 0) {
		report("%s", problem.text);
		exit(EXIT_USAGE);
	}
	if (request->settings.delay_max_ns != DELAY_MAX_UNSET &&
	    request->settings.delay_max_ns < request->settings.delay_ns)
		options_refuse(&options, "--max-delay is less than --delay, which is %g",
		               (double)request->settings.delay_ns / NS_PER_MS);
	if (request->settings.nats.n_subjects && !request->settings.nats.url)
		options_refuse(&options, "--subject needs --nats");
	if ((request->settings.web.n_hosts || request->settings.web.token_file) &&
	    !request->settings.web.is_on)
		options_refuse(&options, "--web-host and --web-tokens need --web");
}

int serve_start(struct server **out, struct preset *preset, struct serve_request *request,
                struct problem *problem)
{
	struct server_settings *settings = &request->settings;
	int error = request->is_for_tablet ? tablet_setup_prepare(settings, problem) : 0;

	if (!error && !settings->wav)
		error = audio_system_choose(problem);
	if (error == -ENODEV && settings->web.is_on) {
		settings->keeps_own_time = true;
		error = 0;
	}
	if (error) {
		preset_free(preset);
		return error;
	}
	settings->preset = request->mix.name;
	settings->maps = request->mix.map;
	settings->n_maps = request->mix.n_maps;
	error = server_start(out, preset, settings, problem);
	/* Quiet or not, new links are of no use unless somebody is told. */
	if (!error && settings->web.is_on && settings->lifeline_fd < 0 &&
	    !(settings->is_quiet && settings->web.token_file))
		web_options_print_links(server_link(*out, true), server_link(*out, false));
	if (!error && request->is_for_tablet)
		tablet_setup_explain(server_osc_endpoint(*out), settings->reply_port);
	return error;
}

int serve_run(struct server *server)
{
	struct problem problem;

	return server_run(server, &problem) ? report_failure("%s", problem.text) : EXIT_DONE;
}

int serve_main(int argc, char **argv)
{
	struct serve_request request;
	struct problem problem;
	struct preset *preset;
	struct server *server = NULL;
	struct nsm nsm;

	serve_request_init(&request);
	serve_request_read(&request, argc, argv);
	if (nsm_session_join(&nsm, &request.settings))
		return nsm_session_run(&nsm, argc, argv);

	int error = preset_options_load(&request.mix, &preset, &problem);
	const bool has_bad_preset = error;

	if (!error)
		error = serve_start(&server, preset, &request, &problem);
	if (error) {
		const int status = report_start_failure(request.settings.lifeline_fd, error, &problem);

		return request.is_supervised && (has_bad_preset || is_permanent(error)) ? EXIT_USAGE : status;
	}
	report_ready(request.settings.lifeline_fd, server);
	return serve_run(server);
}
