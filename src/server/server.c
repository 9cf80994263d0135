#include "server/server.h"

#include "base/report.h"
#include "patch/preset_file.h"
#include "score/take_file.h"
#include "server/console_presets.h"
#include "server/hangup.h"
#include "server/osc_service.h"
#include "server/printer.h"
#include "server/receiver.h"
#include "server/recording.h"
#include "server/roll_call.h"
#include "server/subscription.h"
#include "server/wav_output.h"
#include "wire/batch.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

/* Long enough for the longest sample. */
#define PLAY_OUT_NS (12 * NS_PER_S)
#define FADE_OUT_NS (150 * NS_PER_MS)

enum { CHORE_INTERVAL_MS = 50, OSC_DATAGRAMS_AT_ONCE = 64 };
enum { POLL_SIGNALS, POLL_LIFELINE, POLL_OSC, N_POLLED = POLL_OSC + LISTENER_SOCKETS_MAX };

struct server {
	const struct server_settings *settings;
	struct console console;
	struct listener events[N_FORMATS], osc;
	struct receiver *receiver;
	struct subscription *subscription;
	struct wav_output *wav;
	struct osc_service osc_service;
	struct recording recording;
	struct printer printer;
	struct hangup hangup;
	int signal_fd;
};

static int stop(struct server *server, struct problem *problem)
{
	subscription_stop(server->subscription);
	receiver_stop(server->receiver);
	jack_output_stop(server->console.jack);

	const int recording_error = recording_stop(&server->recording, server->console.desk, problem);
	const int wav_error = wav_output_stop(server->wav, problem);

	for (int format = 0; format < N_FORMATS; format++)
		listener_close(&server->events[format]);
	listener_close(&server->osc);
	osc_service_destroy(&server->osc_service);
	printer_close(&server->printer);
	desk_free(server->console.desk);
	hangup_close(&server->hangup);
	close(server->signal_fd);
	free(server);
	return wav_error ? wav_error : recording_error;
}

/* Before any thread starts, so that all inherit the mask. */
static int take_signals(void)
{
	sigset_t signals;

	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	/* A blocked signal arrives even if it is ignored, so a server under nohup can be reloaded too. */
	sigaddset(&signals, SIGHUP);
	pthread_sigmask(SIG_BLOCK, &signals, NULL);
	return signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
}

static int start_recording(struct server *server, struct problem *problem)
{
	const struct server_settings *settings = server->settings;
	struct stat wav;
	struct stat recording;

	if (settings->wav && !stat(settings->wav, &wav) && S_ISREG(wav.st_mode) &&
	    !stat(settings->recording, &recording) && wav.st_dev == recording.st_dev &&
	    wav.st_ino == recording.st_ino)
		return problem_set(problem, -EINVAL, "-o and --record both name %s", settings->wav);
	return recording_start(&server->recording, server->console.desk, settings->recording,
	                       settings->replaces_recording, problem);
}

static int start_parts(struct server *server, struct problem *problem)
{
	const struct server_settings *settings = server->settings;
	struct desk *desk = server->console.desk;
	int (*open_listener)(struct listener *, const struct address *, const char *, struct problem *) =
		settings->nsm ? listener_open_near : listener_open;
	int error = open_listener(&server->events[FORMAT_EARSHOT], &settings->events, "events", problem);

	if (!error && settings->has_composer)
		error = listener_open(&server->events[FORMAT_COMPOSER], &settings->composer,
		                      "composer packets", problem);
	if (!error && settings->has_statsd)
		error = listener_open(&server->events[FORMAT_STATSD], &settings->statsd, "StatsD", problem);
	if (!error)
		error = open_listener(&server->osc, &settings->osc, "OSC", problem);
	if (!error && settings->nats.url)
		error = bus_check(&settings->nats, problem);
	if (!error && settings->recording)
		error = recorder_check_path(settings->recording, settings->replaces_recording, problem);
	if (!error && settings->wav)
		error = take_protect(settings->wav, problem);
	if (!error)
		error = settings->wav
		                ? wav_output_start(&server->wav, desk->stage, desk->preset, settings->wav,
		                                   problem)
		                : jack_output_start(&server->console.jack, desk, &settings->jack, problem);
	/* After the sound: a start that fails must leave no recording in the way of the next. */
	if (!error && settings->recording)
		error = start_recording(server, problem);
	if (!error && settings->nats.url)
		error = subscription_start(&server->subscription, desk, &settings->nats, problem);
	if (error)
		return error;
	error = receiver_start(&server->receiver, desk, server->events);
	return error ? problem_set(problem, error, "cannot start the receiver: %s", strerror(-error)) : 0;
}

static void say_where(const struct server *server)
{
	char events[ENDPOINT_TEXT_SIZE];
	char osc[ENDPOINT_TEXT_SIZE];

	report("events on %s, OSC on %s, playing %s \"%s\"",
	       endpoint_format(server_events_endpoint(server), events),
	       endpoint_format(&server->osc.endpoint, osc), server->wav ? "into" : "as the JACK client",
	       server->wav ? server->settings->wav : jack_output_name(server->console.jack));
	if (server->settings->has_composer)
		report("composer packets on %s",
		       endpoint_format(&server->events[FORMAT_COMPOSER].endpoint, events));
	if (server->settings->has_statsd)
		report("StatsD on %s", endpoint_format(&server->events[FORMAT_STATSD].endpoint, events));
}

int server_start(struct server **out, struct preset *preset, const struct server_settings *settings,
                 struct problem *problem)
{
	struct desk *desk = desk_new(preset, settings->delay_ns);
	struct server *server = desk ? malloc(sizeof(*server)) : NULL;

	if (!server) {
		desk_free(desk);
		return problem_set(problem, -ENOMEM, "out of memory");
	}
	*server = (struct server){ .settings = settings, .console.desk = desk, .signal_fd = take_signals() };
	server->osc_service.console = &server->console;
	server->osc_service.reply_port = settings->reply_port;
	desk->allow = settings->allow_events;
	printer_open(&server->printer);
	hangup_open(&server->hangup);
	console_note_preset(&server->console, settings->preset ? settings->preset : PRESET_DEFAULT);

	const int error = start_parts(server, problem);

	if (error) {
		stop(server, &(struct problem){ 0 });
		return error;
	}
	if (!settings->is_quiet)
		say_where(server);
	if (!endpoint_is_loopback(&server->osc.endpoint))
		report("OSC is open to the network: %s can change the mix and save presets",
		       settings->allow_osc.length ? "any host that is allowed" : "without --allow, any host");
	*out = server;
	return 0;
}

const struct endpoint *server_events_endpoint(const struct server *server)
{
	return &server->events[FORMAT_EARSHOT].endpoint;
}

const struct endpoint *server_osc_endpoint(const struct server *server)
{
	return &server->osc.endpoint;
}

static void read_osc(struct server *server, int fd)
{
	_Alignas(8) uint8_t bytes[WIRE_DATAGRAM_MAX];

	for (int i = 0; i < OSC_DATAGRAMS_AT_ONCE; i++) {
		struct osc_peer peer = { .fd = fd, .endpoint.size = sizeof(peer.endpoint.v6) };
		const ssize_t size =
			recvfrom(fd, bytes, sizeof(bytes), 0, &peer.endpoint.any, &peer.endpoint.size);

		if (size < 0)
			break;
		if (allow_admits(&server->settings->allow_osc, &peer.endpoint))
			osc_service_receive(&server->osc_service, (struct osc_packet){ bytes, (size_t)size },
			                    &peer, clock_read_ns(CLOCK_REALTIME));
	}
}

static void print_newcomers(struct server *server)
{
	if (!server->settings->is_quiet)
		printer_catch_up(&server->printer, server->console.desk);
}

static bool has_failed(const struct server *server)
{
	return server->wav && wav_output_has_failed(server->wav);
}

static void reload(struct server *server)
{
	const struct server_settings *settings = server->settings;
	struct problem problem;

	if (console_reload(&server->console, settings->maps, settings->n_maps, &problem))
		report("not reloaded: %s", problem.text);
	else if (!settings->is_quiet)
		report("reloaded the preset \"%s\"", server->console.preset_name);
}

/* Returns whether one says to stop. */
static bool obey_signals(struct server *server, bool has_new)
{
	struct signalfd_siginfo signal;

	while (has_new && read(server->signal_fd, &signal, sizeof(signal)) == sizeof(signal)) {
		if (signal.ssi_signo != SIGHUP)
			return true;
		hangup_note_signal(&server->hangup, clock_now_ns());
	}

	const enum hangup_verdict verdict = hangup_judge(&server->hangup, clock_now_ns());

	if (verdict == HANGUP_RELOAD)
		reload(server);
	return verdict == HANGUP_STOP;
}

/* Returns whether it was the lifeline that ended. */
static bool serve(struct server *server)
{
	struct pollfd polled[N_POLLED] = {
		[POLL_SIGNALS] = { server->signal_fd, POLLIN, 0 },
		[POLL_LIFELINE] = { server->settings->lifeline_fd, POLLIN, 0 },
	};

	for (int i = 0; i < server->osc.n_sockets; i++)
		polled[POLL_OSC + i] = (struct pollfd){ server->osc.fd[i], POLLIN, 0 };
	while (!obey_signals(server, polled[POLL_SIGNALS].revents) && !polled[POLL_LIFELINE].revents &&
	       !has_failed(server)) {
		const struct timespec wait = clock_timespec_of(osc_service_advance(
			&server->osc_service, clock_now_ns(), clock_read_ns(CLOCK_REALTIME)));

		stage_follow(server->console.desk->stage, server->console.desk->preset);
		ppoll(polled, POLL_OSC + (nfds_t)server->osc.n_sockets, &wait, NULL);
		for (int i = 0; i < server->osc.n_sockets; i++)
			if (polled[POLL_OSC + i].revents)
				read_osc(server, server->osc.fd[i]);
		jack_output_tend(server->console.jack);
		desk_follow_rates(server->console.desk, clock_now_ns());
		roll_call_tend(server->console.desk, clock_now_ns());
		recording_tend(&server->recording, server->console.desk, clock_now_ns());
		print_newcomers(server);
		if (server->settings->nsm)
			nsm_attend(server->settings->nsm, server->console.desk->preset);
	}
	return polled[POLL_LIFELINE].revents != 0;
}

static void wait_for_silence(struct server *server, int64_t patience_ns, int interrupt_fd)
{
	const int64_t until_ns = clock_now_ns() + patience_ns;
	struct pollfd interrupt = { interrupt_fd, POLLIN, 0 };

	while (!stage_is_idle(server->console.desk->stage) && jack_output_is_playing(server->console.jack) &&
	       clock_now_ns() < until_ns)
		if (poll(&interrupt, 1, CHORE_INTERVAL_MS / 5) > 0)
			break;
}

/* Closing the client in the middle of a sound would click. */
static void end_quietly(struct server *server, bool plays_out)
{
	if (plays_out)
		wait_for_silence(server, PLAY_OUT_NS, server->signal_fd);
	server->console.desk->preset->master.mute = true;
	stage_follow(server->console.desk->stage, server->console.desk->preset);
	wait_for_silence(server, FADE_OUT_NS, -1);
}

int server_run(struct server *server, struct problem *problem)
{
	const bool plays_out = serve(server);

	subscription_stop(server->subscription);
	server->subscription = NULL;
	receiver_stop(server->receiver);
	server->receiver = NULL;
	print_newcomers(server);
	if (server->console.jack)
		end_quietly(server, plays_out);
	return stop(server, problem);
}
