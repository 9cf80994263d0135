#include "server/server.h"

#include "base/report.h"
#include "base/seed.h"
#include "patch/file/preset_file.h"
#include "score/recording/recording_file.h"
#include "server/control/discovery.h"
#include "server/control/live_presets.h"
#include "server/control_loop.h"
#include "server/intake/nats_receiver.h"
#include "server/intake/receiver.h"
#include "server/output/wav_output.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/stat.h>

/* Long enough for the longest sample. */
#define PLAY_OUT_NS (12 * NS_PER_S)
#define FADE_OUT_NS (150 * NS_PER_MS)

enum { SILENCE_LOOK_MS = 10 };

struct server {
	const struct server_settings *settings;
	struct control_state controls;
	struct listener events[N_FORMATS], osc;
	struct intake *intake;
	struct receiver *receiver;
	struct nats_receiver *nats;
	struct discovery *discovery;
	struct live_recording recording;
	struct control_loop loop;
	char link[2][WEB_LINK_SIZE]; /* to look, and to control */
};

/* A frozen JACK is no reason to fail at the end: nothing is lost. */
static int stop_output(struct server *server, struct problem *problem)
{
	struct output *output = server->controls.output;
	struct problem cause;
	const int error = output ? output->stop(output, &cause) : 0;

	if (error == -ETIMEDOUT && !server->settings->wav) {
		report("ending without closing the JACK client, since JACK does not answer");
		server->controls.state->live = NULL;
		return 0;
	}
	if (error)
		*problem = cause;
	return error;
}

static int stop(struct server *server, struct problem *problem)
{
	discovery_stop(server->discovery);
	nats_receiver_stop(server->nats);
	receiver_stop(server->receiver);

	const int recording_error = live_recording_stop(&server->recording, server->controls.state, problem);
	const int output_error = stop_output(server, problem);

	for (int format = 0; format < N_FORMATS; format++)
		listener_close(&server->events[format]);
	listener_close(&server->osc);
	control_loop_close(&server->loop);
	web_server_stop(server->loop.web);
	live_memory_stop(&server->controls.memory);
	intake_free(server->intake);
	server_state_free(server->controls.state);
	free(server);
	return output_error ? output_error : recording_error;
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
	return live_recording_start(&server->recording, server->controls.state, settings->recording,
	                            settings->replaces_recording, problem);
}

static int start_web(struct server *server, struct problem *problem)
{
	const int error = web_server_start(&server->loop.web, &server->settings->web,
	                                   server->controls.state->live, problem);

	if (error)
		return error;
	web_server_link(server->loop.web, false, server->link[false]);
	web_server_link(server->loop.web, true, server->link[true]);
	server->loop.web_service = web_service_new(server->loop.web, &server->loop.osc_service);
	return server->loop.web_service ? 0 : problem_set(problem, -ENOMEM, "out of memory");
}

static int start_output(struct server *server, struct problem *problem)
{
	const struct server_settings *settings = server->settings;
	struct server_state *state = server->controls.state;

	/* The server of "earshot run" shares the machine with the command, and only a page hears it live. */
	const bool may_lag = settings->wav && settings->lifeline_fd >= 0 && !server->loop.web;

	state->live->n_speakers = settings->n_speakers;
	if (settings->wav || settings->keeps_own_time)
		return wav_output_start(&server->controls.output, state->live, state->preset, settings->wav,
		                        may_lag, problem);
	return jack_output_start(&server->controls.output, state->live, state->preset, &settings->jack,
	                         settings->delay_ns, server->loop.signal_fd, problem);
}

static int start_parts(struct server *server, struct problem *problem)
{
	const struct server_settings *settings = server->settings;
	struct server_state *state = server->controls.state;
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
	if (!error && settings->web.is_on)
		error = start_web(server, problem);
	if (!error && settings->nats.url)
		error = bus_check(&settings->nats, problem);
	if (!error && settings->recording)
		error = recorder_check_path(settings->recording, settings->replaces_recording, problem);
	if (!error && settings->wav)
		error = recording_protect(settings->wav, problem);
	if (!error)
		error = start_output(server, problem);
	if (!error)
		error = live_memory_start(&server->controls.memory, state, settings->memory_size, problem);
	/* After the sound: a start that fails must leave no recording in the way of the next. */
	if (!error && settings->recording)
		error = start_recording(server, problem);
	if (!error && settings->nats.url)
		error = nats_receiver_start(&server->nats, server->intake, &settings->nats, problem);
	if (error)
		return error;
	error = receiver_start(&server->receiver, server->intake, server->events);
	return error ? problem_set(problem, error, "cannot start the receiver: %s", strerror(-error)) : 0;
}

static void say_where(const struct server *server)
{
	char events[ENDPOINT_TEXT_SIZE];
	char osc[ENDPOINT_TEXT_SIZE];

	endpoint_format(server_events_endpoint(server), events);
	endpoint_format(&server->osc.endpoint, osc);
	if (server->settings->keeps_own_time)
		report("events on %s, OSC on %s, playing only to browsers: with no JACK, the server keeps "
		       "its own time",
		       events, osc);
	else
		report("events on %s, OSC on %s, playing %s \"%s\"", events, osc,
		       server->controls.output->how, server->controls.output->name);
	if (server->settings->has_composer)
		report("composer packets on %s",
		       endpoint_format(&server->events[FORMAT_COMPOSER].endpoint, events));
	if (server->settings->has_statsd)
		report("StatsD on %s", endpoint_format(&server->events[FORMAT_STATSD].endpoint, events));
}

int server_start(struct server **out, struct preset *preset, const struct server_settings *settings,
                 struct problem *problem)
{
	struct server_state *state = server_state_new(preset, settings->delay_ns);
	struct intake *intake = state ? intake_new(state, seed_new()) : NULL;
	struct server *server = intake ? malloc(sizeof(*server)) : NULL;

	if (!server) {
		intake_free(intake);
		server_state_free(state);
		return problem_set(problem, -ENOMEM, "out of memory");
	}
	state->delay_max_ns = settings->delay_max_ns == DELAY_MAX_UNSET
	                              ? settings->delay_ns + DELAY_GROWTH_NS
	                              : MAX(settings->delay_max_ns, settings->delay_ns);
	*server = (struct server){
		.settings = settings,
		.controls.state = state,
		.intake = intake,
		.loop = { .settings = settings,
		          .controls = &server->controls,
		          .intake = intake,
		          .osc = &server->osc,
		          .recording = &server->recording },
	};
	intake->allow = settings->allow_events;
	live_presets_set_current(&server->controls, settings->preset ? settings->preset : PRESET_DEFAULT);

	int error = control_loop_open(&server->loop, problem);

	if (!error)
		error = start_parts(server, problem);
	if (error) {
		stop(server, &(struct problem){ 0 });
		return error;
	}
	if (!settings->is_quiet)
		say_where(server);
	if (!endpoint_is_loopback(&server->osc.endpoint))
		report("OSC is open to the network: %s can change the mix, save presets and copy the last "
		       "hour's events",
		       settings->allow_osc.length ? "any host that is allowed" : "without --allow, any host");
	if (server->loop.web && !web_server_is_on_loopback(server->loop.web))
		report("the page is open to the network over plain HTTP: whoever can read that traffic can "
		       "use the links");
	if (!endpoint_is_loopback(&server->osc.endpoint))
		server->discovery = discovery_start(settings->jack.name ? settings->jack.name : "Earshot",
		                                    &server->osc.endpoint, settings->is_quiet);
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

const char *server_link(const struct server *server, bool may_control)
{
	return server->loop.web ? server->link[may_control] : NULL;
}

static bool is_audible(const struct server *server)
{
	const struct output *output = server->controls.output;

	return (output->is_audible && output->is_audible(output)) ||
	       (server->loop.web && web_server_n_listeners(server->loop.web) &&
	        live_engine_is_live(server->controls.state->live));
}

static void wait_for_silence(struct server *server, int64_t patience_ns, int interrupt_fd)
{
	const int64_t until_ns = clock_now_ns() + patience_ns;
	struct pollfd interrupt = { interrupt_fd, POLLIN, 0 };

	while (!live_engine_is_idle(server->controls.state->live) && is_audible(server) &&
	       clock_now_ns() < until_ns)
		if (poll(&interrupt, 1, SILENCE_LOOK_MS) > 0)
			break;
}

/* Closing the client in the middle of a sound would click. */
static void end_quietly(struct server *server, bool plays_out)
{
	if (plays_out)
		wait_for_silence(server, PLAY_OUT_NS, server->loop.signal_fd);
	server->controls.state->preset->master.mute = true;
	live_engine_follow(server->controls.state->live, server->controls.state->preset);
	wait_for_silence(server, FADE_OUT_NS, -1);
}

int server_run(struct server *server, struct problem *problem)
{
	const bool plays_out = control_loop_run(&server->loop);

	nats_receiver_stop(server->nats);
	server->nats = NULL;
	receiver_stop(server->receiver);
	server->receiver = NULL;
	control_loop_print(&server->loop);
	if (is_audible(server))
		end_quietly(server, plays_out);
	return stop(server, problem);
}
