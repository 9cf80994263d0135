#include "server/control_loop.h"

#include "base/report.h"
#include "server/control/live_presets.h"
#include "server/control/preset_change.h"
#include "wire/batch.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

enum { OSC_DATAGRAMS_AT_ONCE = 64 };
enum { POLL_SIGNALS, POLL_LIFELINE, POLL_WEB, POLL_OSC, N_POLLED = POLL_OSC + LISTENER_SOCKETS_MAX };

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

int control_loop_open(struct control_loop *loop, struct problem *problem)
{
	loop->osc_service.controls = loop->controls;
	loop->osc_service.reply_port = loop->settings->reply_port;
	loop->midi_service.controls = loop->controls;
	loop->midi_service.feedback = &loop->osc_service.feedback;
	type_log_printer_open(&loop->printer);
	hangup_open(&loop->hangup);
	loop->signal_fd = take_signals();
	return loop->signal_fd < 0
	               ? problem_set(problem, -errno, "cannot wait for signals: %s", strerror(errno))
	               : 0;
}

void control_loop_close(struct control_loop *loop)
{
	web_service_free(loop->web_service);
	osc_service_destroy(&loop->osc_service);
	preset_free(loop->controls->next_preset.preset);
	type_log_printer_close(&loop->printer);
	hangup_close(&loop->hangup);
	if (loop->signal_fd >= 0)
		close(loop->signal_fd);
}

static void read_osc(struct control_loop *loop, int fd)
{
	_Alignas(8) uint8_t bytes[WIRE_DATAGRAM_MAX];

	for (int i = 0; i < OSC_DATAGRAMS_AT_ONCE && !loop->controls->loader.is_busy; i++) {
		struct osc_peer peer = { .fd = fd, .endpoint.size = sizeof(peer.endpoint.v6) };
		const ssize_t size =
			recvfrom(fd, bytes, sizeof(bytes), 0, &peer.endpoint.any, &peer.endpoint.size);

		if (size < 0)
			break;
		if (allow_admits(&loop->settings->allow_osc, &peer.endpoint))
			osc_service_receive(&loop->osc_service, (struct osc_packet){ bytes, (size_t)size },
			                    &peer, clock_read_ns(CLOCK_REALTIME));
	}
}

void control_loop_print(struct control_loop *loop)
{
	if (!loop->settings->is_quiet)
		type_log_printer_catch_up(&loop->printer, loop->controls->state);
}

static void report_reload(void *context, int error, struct problem *problem)
{
	const struct control_loop *loop = context;

	if (error)
		report("not reloaded: %s", problem->text);
	else if (!loop->settings->is_quiet)
		report("reloaded the preset \"%s\"", loop->controls->preset_name);
}

static void reload(struct control_loop *loop)
{
	struct problem problem;
	const int error = live_presets_reload(loop->controls, loop->settings->maps, loop->settings->n_maps,
	                                      (struct load_callback){ report_reload, loop }, &problem);

	if (error)
		report_reload(loop, error, &problem);
}

/* Returns whether one says to stop. */
static bool obey_signals(struct control_loop *loop, bool has_new)
{
	struct signalfd_siginfo signal;

	while (has_new && read(loop->signal_fd, &signal, sizeof(signal)) == sizeof(signal)) {
		if (signal.ssi_signo != SIGHUP)
			return true;
		hangup_note_signal(&loop->hangup, clock_now_ns());
	}

	const enum hangup_verdict verdict = hangup_judge(&loop->hangup, clock_now_ns());

	if (verdict == HANGUP_RELOAD)
		reload(loop);
	return verdict == HANGUP_STOP;
}

/* "earshot run" holds its command back until then. */
static void tell_of_first_listener(struct control_loop *loop)
{
	if (loop->has_had_listener || !loop->web || !web_server_n_listeners(loop->web))
		return;
	loop->has_had_listener = true;
	if (loop->settings->lifeline_fd >= 0)
		dprintf(loop->settings->lifeline_fd, "listener\n");
}

static void do_periodic_work(struct control_loop *loop)
{
	struct server_state *state = loop->controls->state;

	intake_tend(loop->intake, clock_now_ns());
	server_state_follow_rates(state, clock_now_ns());
	live_memory_tend(&loop->controls->memory, state, clock_now_ns());
	live_recording_tend(loop->recording, state, clock_now_ns());
	control_loop_print(loop);
	preset_change_tend(loop->controls);
	tell_of_first_listener(loop);
	if (loop->settings->nsm && !loop->controls->loader.is_busy)
		nsm_attend(loop->settings->nsm, state->preset);
}

/* Returns how long until one of them is due. */
static int64_t advance_services(struct control_loop *loop)
{
	const int64_t web_ns =
		loop->web_service ? web_service_advance(loop->web_service, clock_now_ns()) : INT64_MAX;
	const int64_t now_ns = clock_now_ns();
	const int64_t osc_ns =
		osc_service_advance(&loop->osc_service, now_ns, now_ns + clock_wall_offset_ns());
	/* After OSC, or what has waited for a bundle's load would take on that bundle's time tag. */
	const int64_t midi_ns = midi_service_advance(&loop->midi_service, clock_now_ns());

	return MIN(midi_ns, MIN(web_ns, osc_ns));
}

bool control_loop_run(struct control_loop *loop)
{
	struct output *output = loop->controls->output;
	const struct preset_loader *loader = &loop->controls->loader;
	struct pollfd polled[N_POLLED] = {
		[POLL_SIGNALS] = { loop->signal_fd, POLLIN, 0 },
		[POLL_LIFELINE] = { loop->settings->lifeline_fd, POLLIN, 0 },
		[POLL_WEB] = { loop->web ? web_server_fd(loop->web) : -1, POLLIN, 0 },
	};

	for (int i = 0; i < loop->osc->n_sockets; i++)
		polled[POLL_OSC + i] = (struct pollfd){ loop->osc->fd[i], POLLIN, 0 };
	for (;;) {
		const bool has_failed = !output->tend(output, loop->controls->state->preset);

		/* Signals and OSC wait for a load, so that they act on the preset that it brings. */
		if (!loader->is_busy && (has_failed || polled[POLL_LIFELINE].revents ||
		                         obey_signals(loop, polled[POLL_SIGNALS].revents)))
			break;

		const struct timespec wait = clock_timespec_of(advance_services(loop));

		live_engine_follow(loop->controls->state->live, loop->controls->state->preset);
		ppoll(polled, loader->is_busy ? 0 : POLL_OSC + (nfds_t)loop->osc->n_sockets, &wait, NULL);
		for (int i = 0; i < loop->osc->n_sockets; i++)
			if (polled[POLL_OSC + i].revents)
				read_osc(loop, loop->osc->fd[i]);
		do_periodic_work(loop);
	}
	return polled[POLL_LIFELINE].revents != 0;
}
