/* JACK's metadata, which tells patchbays and DAWs what a port is called, and the calls that touch it.
 *
 * JACK2 keeps it in a Berkeley DB that all of a user's clients open, with no deadlock detection: a write that
 * meets another write, or the search that jackd makes when a port or a client goes, can lock it for good. So
 * Earshot's processes make these calls one at a time, under a file lock. All are [jack]. */
#pragma once

#include <jack/jack.h>

/* Never starts a server. */
jack_client_t *jack_metadata_open_client(const char *name, jack_options_t options, jack_status_t *status);
void jack_metadata_close_client(jack_client_t *client);

/* A best effort: JACK may be built without metadata. group may be NULL. */
void jack_metadata_label_port(jack_client_t *client, const jack_port_t *port, const char *pretty_name,
                              const char *group, int order);

/* The server removes its labels. */
void jack_metadata_unregister_port(jack_client_t *client, jack_port_t *port);
