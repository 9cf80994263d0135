/* With --web, somebody at a terminal needs time to open the page before a command, and to look at it after.
 * Nothing here waits in a background job, or with standard input or error redirected. */
#pragma once

#include <stdbool.h>

/* Ask before the command gets our standard input. */
bool web_pause_is_possible(void);

/* Says why, and waits for Enter or until the server's channel has something to read. Returns 0, or the signal
 * that ended the wait. */
int web_pause(int channel, const char *why);
