/* Prints the type log. A reader that has stopped reading must not stop the server, so it never waits.
 */
#pragma once

#include "server/state/server_state.h"

#include <limits.h>

struct type_log_printer {
	int fd;
	size_t length, n_written;
	char lines[PIPE_BUF];
};

void type_log_printer_open(struct type_log_printer *printer);
void type_log_printer_close(struct type_log_printer *printer);

/* [control] Prints as much as standard output takes at once. Takes the state's lock. */
void type_log_printer_catch_up(struct type_log_printer *printer, struct server_state *state);
