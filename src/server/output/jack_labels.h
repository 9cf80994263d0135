/* Tells patchbays and DAWs, through JACK's metadata, what a port is called and where it belongs. */
#pragma once

#include <jack/jack.h>

/* [control] Both are best efforts: JACK may be built without metadata. group may be NULL. */
void jack_labels_set(jack_client_t *client, const jack_port_t *port, const char *pretty_name,
                     const char *group, int order);
void jack_labels_remove(jack_client_t *client, const jack_port_t *port);
