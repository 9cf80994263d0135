/* The near end of "earshot run --via": has the far end do the run, and hands its batches to the server. */
#pragma once

#include "cli/session/session.h"

struct via_request {
	const char *via;
	const char *const *options; /* for the far "earshot run"; ends with NULL */
	char *const *command;       /* or NULL */
	unsigned probes;            /* what the options call for, should the far end lack it */
	bool needs_log;
};

/* Opens and closes the session. Returns a wait status to pass on. */
int via_run(struct session *session, const struct via_request *request);
