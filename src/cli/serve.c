/* earshot serve */
#include "base/report.h"
#include "cli/audio_system.h"
#include "cli/commands.h"
#include "cli/preset_options.h"
#include "cli/tablet.h"
#include "server/server.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>

enum {
	LISTEN,
	OSC,
	OSC_REPLY,
	TABLET,
	ALLOW,
	NAME,
	NO_CONNECT,
	DELAY,
	PRESET,
	MAP,
	OUTPUT,
	QUIET,
	CONTROL_FD
};
enum { DELAY_DEFAULT_MS = 20, DELAY_MAX_MS = 5000 };

static const struct option_spec specs[] = {
	[LISTEN] = { "listen", 0, "ADDR", "where events arrive (default: loopback, port 7440)" },
	[OSC] = { "osc", 0, "ADDR", "where OSC arrives (default: loopback, port 7441)" },
	[OSC_REPLY] = { "osc-reply", 0, "PORT", "send the state to that port of every host that sends OSC" },
	[TABLET] = { "tablet", 0, NULL, "open OSC to the local network, and say what to type into TouchOSC" },
	[ALLOW] = { "allow", 0, "CIDR", "take events and OSC only from that network; may be repeated" },
	[NAME] = { "name", 0, "CLIENT", "the JACK client's name (default: earshot)" },
	[NO_CONNECT] = { "no-connect", 0, NULL, "do not connect to the speakers" },
	[DELAY] = { "delay", 0, "MS", "time allowed for the network's jitter (default: 20)" },
	[PRESET] = { "preset", 0, "NAME|FILE", "the effects and rules (default: default)" },
	[MAP] = { "map", 0, "PATTERN=EFFECT", "a further rule; may be repeated" },
	[OUTPUT] = { "output", 'o', "OUT.wav", "play into a file, and not through JACK" },
	[QUIET] = { "quiet", 'q', NULL, "print nothing but errors" },
	[CONTROL_FD] = { "control-fd", 0, "FD", "report readiness there, and stop when it closes" },
};

static const struct usage usage = {
	.name = "earshot serve",
	.synopsis = "[OPTION]...",
	.summary = "Receive events from probes, and play them through JACK or PipeWire.",
	.options = specs,
	.n_options = COUNT_OF(specs),
};

static void read_option(struct options *options, int option, struct server_settings *settings,
                        struct preset_options *mix)
{
	struct problem problem;

	switch (option) {
	case LISTEN:
		settings->events = options_address(options, EVENTS_PORT);
		break;
	case OSC:
		settings->osc = options_address(options, OSC_PORT);
		break;
	case OSC_REPLY:
		settings->reply_port = (uint16_t)options_integer(options, 1, UINT16_MAX);
		break;
	case TABLET:
		break;
	case ALLOW:
		if (allow_add(&settings->allow_events, options->value, &problem))
			options_refuse(options, "--allow: %s", problem.text);
		settings->allow_osc = settings->allow_events;
		break;
	case NAME:
		settings->jack.name = options->value;
		break;
	case NO_CONNECT:
		settings->jack.connects = false;
		break;
	case DELAY:
		settings->delay_ns = (int64_t)(options_number(options, 0, DELAY_MAX_MS) * NS_PER_MS);
		break;
	case PRESET:
		mix->name = options->value;
		break;
	case MAP:
		preset_options_add_map(mix, options);
		break;
	case OUTPUT:
		settings->wav = options->value;
		break;
	case QUIET:
		settings->is_quiet = true;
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

static void report_ready(int control_fd, const struct server *server)
{
	char events[ENDPOINT_TEXT_SIZE];
	char osc[ENDPOINT_TEXT_SIZE];

	if (control_fd >= 0)
		dprintf(control_fd, "ready %s %s\n", endpoint_format(server_events_endpoint(server), events),
		        endpoint_format(server_osc_endpoint(server), osc));
}

int serve_main(int argc, char **argv)
{
	struct server_settings settings = {
		.events.port = EVENTS_PORT,
		.osc.port = OSC_PORT,
		.delay_ns = DELAY_DEFAULT_MS * NS_PER_MS,
		.jack.connects = true,
		.lifeline_fd = -1,
	};
	struct preset_options mix = { 0 };
	struct options options;
	struct problem problem;
	struct preset *preset;
	struct server *server = NULL;
	bool is_for_tablet = false;

	options_init(&options, &usage, argc, argv);
	for (int option; (option = options_next(&options)) != OPTIONS_END;) {
		read_option(&options, option, &settings, &mix);
		is_for_tablet |= option == TABLET;
	}
	options_limit_operands(&options, 0);
	if (is_for_tablet && tablet_prepare(&settings, &problem))
		return report_failure("%s", problem.text);

	int error = preset_options_load(&mix, &preset, &problem);

	if (!error && !settings.wav)
		error = audio_system_choose(&problem);
	if (error)
		preset_free(preset);
	else
		error = server_start(&server, preset, &settings, &problem);
	if (error)
		return report_start_failure(settings.lifeline_fd, error, &problem);
	if (is_for_tablet)
		tablet_explain(server_osc_endpoint(server), settings.reply_port);
	report_ready(settings.lifeline_fd, server);
	return server_run(server, &problem) ? report_failure("%s", problem.text) : EXIT_DONE;
}
