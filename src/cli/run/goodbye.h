/* A command that links libearshot says no goodbye when it ends by _exit() or exec(). Its parent can tell that
 * from a crash, and says it instead. */
#pragma once

/* Tells the server that the source has ended in good order. Like any datagram, this may be lost. */
void goodbye_send_for_source(const char *server, const char *source);
