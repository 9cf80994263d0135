/* Plays the stage through a JACK client, with ports for the master and for each effect. */
#pragma once

#include "server/stage.h"

struct jack_settings {
	const char *name; /* exactly this; NULL for "earshot", with a suffix if that is taken */
	bool connects;    /* to the speakers */
};

struct jack_output;

/* Opens the stage. Returns 0, -ENODEV without a server, or another -errno. */
int jack_output_start(struct jack_output **out, struct stage *stage, const struct preset *preset,
                      const struct jack_settings *settings, struct problem *problem);

/* [control] These three. output may be NULL for the last. */
const char *jack_output_name(const struct jack_output *output);
bool jack_output_has_failed(const struct jack_output *output);
void jack_output_stop(struct jack_output *output);
