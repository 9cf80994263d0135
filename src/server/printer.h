/* Prints the herald's lines. A reader that has stopped reading must not stop the server, so it never waits.
 */
#pragma once

#include "server/desk.h"

#include <limits.h>

struct printer {
	int fd;
	size_t length, n_written;
	char lines[PIPE_BUF];
};

void printer_open(struct printer *printer);
void printer_close(struct printer *printer);

/* [control] Prints as much as standard output takes at once. Takes the desk's lock. */
void printer_catch_up(struct printer *printer, struct desk *desk);
