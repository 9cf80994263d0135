#include "server/output/jack_labels.h"

#include <jack/metadata.h>
#include <stdio.h>

void jack_labels_set(jack_client_t *client, const jack_port_t *port, const char *pretty_name,
                     const char *group, int order)
{
	const jack_uuid_t subject = jack_port_uuid(port);
	char number[16];

	snprintf(number, sizeof(number), "%d", order);
	jack_set_property(client, subject, JACK_METADATA_PRETTY_NAME, pretty_name, "text/plain");
	jack_set_property(client, subject, JACK_METADATA_ORDER, number,
	                  "http://www.w3.org/2001/XMLSchema#integer");
	if (group)
		jack_set_property(client, subject, JACK_METADATA_PORT_GROUP, group, "text/plain");
}

void jack_labels_remove(jack_client_t *client, const jack_port_t *port)
{
	jack_remove_properties(client, jack_port_uuid(port));
}
