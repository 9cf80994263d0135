/* "earshot serve" under a session manager, which gives it a name and a folder for its mix and its options. */
#pragma once

#include "server/server.h"

/* Returns whether there is a session to serve. Says so if there should have been. */
bool nsm_session_join(struct nsm *nsm, const struct server_settings *settings);

/* Returns the exit status. */
int nsm_session_run(const struct nsm *nsm, int argc, char **argv);
