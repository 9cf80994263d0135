/* The steps of "earshot serve", on its own and in a session. */
#pragma once

#include "cli/common/preset_options.h"
#include "server/server.h"

/* The indices of serve_usage's options. */
enum serve_option {
	SERVE_LISTEN,
	SERVE_COMPOSER,
	SERVE_STATSD,
	SERVE_NATS,
	SERVE_SUBJECT,
	SERVE_OSC,
	SERVE_OSC_REPLY,
	SERVE_TABLET,
	SERVE_ALLOW,
	SERVE_NAME,
	SERVE_NO_CONNECT,
	SERVE_CHANNELS,
	SERVE_DELAY,
	SERVE_MAX_DELAY,
	SERVE_PRESET,
	SERVE_MAP,
	SERVE_RECORD,
	SERVE_FORCE,
	SERVE_MEMORY,
	SERVE_OUTPUT,
	SERVE_QUIET,
	SERVE_SUPERVISED,
	SERVE_WEB,
	SERVE_WEB_HOST,
	SERVE_WEB_TOKENS,
	SERVE_CONTROL_FD,
};

extern const struct usage serve_usage;

struct serve_request {
	struct server_settings settings;
	struct preset_options mix;
	bool is_for_tablet, is_supervised;
};

void serve_request_init(struct serve_request *request);

/* Adds a command line's options, and borrows it. Exits on wrong usage. */
void serve_request_read(struct serve_request *request, int argc, char **argv);

/* Owns the preset, and borrows the request. Returns what server_start() does. */
int serve_start(struct server **out, struct preset *preset, struct serve_request *request,
                struct problem *problem);

/* Returns the exit status. */
int serve_run(struct server *server);
