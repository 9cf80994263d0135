/* A message on its way to being obeyed, and the commands that obey. All are [control]. */
#pragma once

#include "server/console.h"
#include "server/osc_message.h"
#include "server/osc_peer.h"

struct osc_request {
	struct console *console;
	const struct osc_message *message;
	const struct osc_peer *peer;
	struct problem *problem;
};

/* Each returns 0, or -errno having changed nothing. */
int osc_map(const struct osc_request *request);
int osc_unmap(const struct osc_request *request);
int osc_route(const struct osc_request *request);
int osc_unroute(const struct osc_request *request);
int osc_stats(const struct osc_request *request);
int osc_stats_cogs(const struct osc_request *request);
