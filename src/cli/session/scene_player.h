/* Runs one of the programs under demo/ in a session. */
#pragma once

#include "cli/session/session.h"

/* Opens and closes the session. seconds is the value of --seconds, or NULL. Returns an exit status. */
int scene_player_play(struct session *session, const char *name, const char *seconds);
