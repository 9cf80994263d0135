#include "cli/session/session.h"

#include "base/report.h"
#include "base/signals.h"
#include "cli/common/preset_options.h"
#include "cli/common/web_options.h"
#include "cli/session/web_pause.h"
#include "net/address_option.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static bool needs_own_server(const struct session *session)
{
	return session->wanted.output || session->wanted.recording || session->wanted.mix.name ||
	       session->wanted.mix.n_maps || session->wanted.channels || session->wanted.web.is_on;
}

/* The server opens it, perhaps more than once, and has none of our descriptors. */
static const char *take_file(const struct options *options, const char *flag)
{
	struct stat file, stream;

	if (!*options->value)
		options_refuse(options, "%s needs a name", flag);
	if (stat(options->value, &file))
		return options->value;

	bool is_stream = S_ISFIFO(file.st_mode);

	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		is_stream |=
			!fstat(fd, &stream) && stream.st_dev == file.st_dev && stream.st_ino == file.st_ino;
	if (is_stream && strcmp(options->value, "/dev/null") != 0)
		options_refuse(options, "%s needs a file of its own, but %s is a pipe or a standard stream",
		               flag, options->value);
	return options->value;
}

void session_take_option(struct session *session, struct options *options, int index)
{
	switch (index) {
	case SESSION_OUTPUT:
		session->wanted.output = take_file(options, "-o");
		break;
	case SESSION_SERVER:
		if (!options_address(options, EVENTS_PORT).port)
			options_refuse(options, "--server: no server listens on port 0");
		session->events = options->value;
		break;
	case SESSION_OSC:
		options_address(options, OSC_PORT);
		session->osc = session->wanted.osc = options->value;
		break;
	case SESSION_RECORD:
		session->wanted.recording = take_file(options, "--record");
		break;
	case SESSION_FORCE:
		session->wanted.replaces_recording = true;
		break;
	case SESSION_CHANNELS:
		channels_option_speakers(options);
		session->wanted.channels = options->value;
		break;
	case SESSION_PRESET:
		session->wanted.mix.name = take_file(options, "--preset");
		break;
	case SESSION_WEB:
		web_options_take_address(options);
		if (options->value)
			options_address(options, WEB_PORT);
		session->wanted.web_address = options->value;
		session->wanted.web.is_on = true;
		break;
	case SESSION_WEB_HOST:
		web_options_add_host(&session->wanted.web, options);
		session->wanted.web.is_on = true;
		break;
	default:
		preset_options_add_map(&session->wanted.mix, options);
	}
	if (session->events && needs_own_server(session))
		options_refuse(
			options,
			"-o, --record, --preset, --map, --channels and --web start a new server, so they "
			"cannot go with --server");
}

/* A server with its events on the usual port is taken to have OSC on the usual port too. */
static int locate(struct session *session, const char *events, bool *is_absent, struct problem *problem)
{
	struct address address;
	struct endpoint endpoint;
	char implied[ENDPOINT_TEXT_SIZE];
	int error = address_parse(&address, events, EVENTS_PORT, problem);

	if (error)
		return error;
	error = address_resolve(&address, &endpoint, 1, problem);
	if (error < 0)
		return error;
	*is_absent = endpoint_is_loopback(&endpoint) && endpoint_is_vacant(&endpoint);
	session->events = events;
	if (!session->osc && address.port == EVENTS_PORT) {
		endpoint_set_port(&endpoint, OSC_PORT);
		snprintf(session->implied_osc, sizeof(session->implied_osc), "%s",
		         endpoint_format(&endpoint, implied));
		session->osc = session->implied_osc;
	}
	return 0;
}

static int use_given_server(struct session *session, const char *events, const char *given_by)
{
	struct problem problem;
	bool is_absent;

	if (locate(session, events, &is_absent, &problem))
		return report_failure("%s: %s", given_by, problem.text);
	if (is_absent)
		report("nothing listens at %s (%s) yet: start \"earshot serve\" there", events, given_by);
	else if (session->osc)
		exit_stats_begin(&session->exit_stats, session->osc);
	return EXIT_DONE;
}

static bool find_server(struct session *session)
{
	struct problem problem;
	bool is_absent;

	return !locate(session, "localhost", &is_absent, &problem) && !is_absent &&
	       exit_stats_begin(&session->exit_stats, session->osc);
}

static int offer_page(struct session *session)
{
	web_options_print_links(session->own.full_link, session->own.look_link);
	session->pauses = web_pause_is_possible();
	if (!session->pauses)
		return EXIT_DONE;

	const int number = web_pause(session->own.serve.channel,
	                             "open the link and press Listen to start, or press Enter here");

	if (!number)
		return EXIT_DONE;
	session_abandon(session);
	signals_suffer(number);
	return EXIT_FAILED;
}

/* Whoever has told the command to end wants no more waiting. */
static void keep_page(const struct session *session, int status)
{
	if (session->pauses &&
	    !(WIFSIGNALED(status) && (WTERMSIG(status) == SIGTERM || WTERMSIG(status) == SIGHUP)))
		web_pause(-1, "the page stays open until you press Enter or Ctrl-C");
}

static int start_server(struct session *session)
{
	struct problem problem;
	struct preset *preset;

	/* Loaded here too, so that a mistake gets the message and status that it would from "earshot serve".
	 */
	if (preset_options_load(&session->wanted.mix, &preset, &problem))
		return report_failure("%s", problem.text);
	preset_free(preset);
	if (own_server_start(&session->own, &session->wanted, &problem))
		return report_failure("%s", problem.text);
	session->events = session->own.events;
	session->osc = session->own.osc;
	exit_stats_begin(&session->exit_stats, session->osc);
	if (session->own.wav_is_unasked)
		report("%s. With --web a browser can play the sound. For now it goes to %s",
		       session->own.why_not_aloud.text, session->own.wav);
	return session->wanted.web.is_on ? offer_page(session) : EXIT_DONE;
}

int session_open(struct session *session)
{
	const char *variable = getenv("EARSHOT_SERVER");

	subprocess_reserve_standard_descriptors();
	if (session->events)
		return use_given_server(session, session->events, "--server");
	if (needs_own_server(session))
		return start_server(session);
	if (variable && *variable)
		return use_given_server(session, variable, "$EARSHOT_SERVER");
	return find_server(session) ? EXIT_DONE : start_server(session);
}

void session_note_source(struct session *session, struct text source)
{
	source_set_add(&session->exit_stats.sources, source);
}

int session_close(struct session *session, int status)
{
	struct problem problem;

	session->exit_stats.is_shared = !session->own.serve.pid;
	exit_stats_end(&session->exit_stats);
	if (!session->own.serve.pid) {
		report("the events went to the server at %s", session->events);
		return EXIT_DONE;
	}
	keep_page(session, status);
	if (own_server_stop(&session->own, &problem))
		return report_failure("%s%s", problem.text,
		                      *session->own.wav && !session->wanted.recording
		                              ? ", so the WAV file is incomplete"
		                              : "");
	if (session->wanted.recording)
		report("recorded %s", session->wanted.recording);
	if (*session->own.wav)
		report("wrote %s", session->own.wav);
	return EXIT_DONE;
}

void session_abandon(struct session *session)
{
	struct problem problem;

	exit_stats_free(&session->exit_stats);
	own_server_stop(&session->own, &problem);
	if (session->own.wav_is_unasked)
		unlink(session->own.wav);
}
