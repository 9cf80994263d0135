/* What the control thread does while the server runs: signals, OSC and periodic work. All [control]. */
#pragma once

#include "net/listener.h"
#include "server/commands/midi_service.h"
#include "server/commands/osc_service.h"
#include "server/control/hangup.h"
#include "server/intake/intake.h"
#include "server/settings.h"
#include "server/state/live_recording.h"
#include "server/state/type_log_printer.h"
#include "server/web_service/web_service.h"

/* Starts as zeros, but for the pointers. */
struct control_loop {
	const struct server_settings *settings;
	struct control_state *controls;
	struct intake *intake;
	const struct listener *osc;
	struct live_recording *recording;
	struct web_server *web;          /* or NULL */
	struct web_service *web_service; /* with that; closing the loop frees it */

	struct osc_service osc_service;
	struct midi_service midi_service;
	struct type_log_printer printer;
	struct hangup hangup;
	int signal_fd;
	bool has_had_listener;
};

/* Blocks the signals that it takes. Call it before any thread starts, so that all inherit the mask. Returns 0
 * or -errno, and is to be closed either way. */
int control_loop_open(struct control_loop *loop, struct problem *problem);
void control_loop_close(struct control_loop *loop);

/* Until a signal says to stop, the lifeline ends or the output fails. Returns whether it was the lifeline. */
bool control_loop_run(struct control_loop *loop);

/* Prints the new types that are still unannounced, unless the server is to be quiet. */
void control_loop_print(struct control_loop *loop);
