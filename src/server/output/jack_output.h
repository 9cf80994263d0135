/* Plays the state through JACK, and outlives the JACK server: it comes back when that does. */
#pragma once

#include "server/state/server_state.h"

struct jack_settings {
	const char *name; /* exactly this; NULL for "earshot", with a suffix if that is taken */
	bool connects;    /* to the speakers */
};

struct jack_output;

/* [control] All of these. Opens the live engine. Returns 0, -ENODEV without a server, or another -errno. */
int jack_output_start(struct jack_output **out, struct server_state *state,
                      const struct jack_settings *settings, struct problem *problem);

const char *jack_output_name(const struct jack_output *output);

/* output may be NULL for the rest, which then do nothing. */
void jack_output_stop(struct jack_output *output);
bool jack_output_is_playing(const struct jack_output *output);

/* Many times a second: keeps up with the server, the ports that come and go, and the effects that fade. */
void jack_output_tend(struct jack_output *output);

/* Gives new effects their ports and makes new routes, just before the live engine follows the preset. Returns
 * 0 or -ENOSPC. It asks nothing of JACK if neither has changed. */
int jack_output_follow(struct jack_output *output, struct problem *problem);

/* Returns -EINVAL if JACK has such a port and it takes no audio, or else 0. */
int jack_output_check_route(const struct jack_output *output, const char *port, struct problem *problem);

/* Makes an effect's route, and takes away the connections that were made for its earlier ones. */
void jack_output_reroute(struct jack_output *output, int effect);
