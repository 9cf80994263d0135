#include "server/output/jack_speakers.h"

#include "base/report.h"

static bool is_same_client(const char *port, const char *other)
{
	return !strncmp(port, other, strcspn(port, ":") + 1);
}

/* PipeWire lists the default output's ports first. */
static const char **playback_ports(const struct jack_routes *routes)
{
	return jack_get_ports(routes->ports->client, NULL, JACK_DEFAULT_AUDIO_TYPE,
	                      JackPortIsPhysical | JackPortIsInput);
}

/* Whether there is a ring, and the default output has a port for each of its speakers. */
static bool holds_ring(const struct jack_routes *routes, const char **ports)
{
	unsigned n_ports = 0;

	while (ports && ports[n_ports] && is_same_client(ports[0], ports[n_ports]))
		n_ports++;
	return ports && routes->ports->n_speakers && n_ports >= routes->ports->n_speakers;
}

void jack_speakers_follow_ring(struct jack_routes *routes)
{
	const char **ports = playback_ports(routes);
	const bool is_held = holds_ring(routes, ports);

	if (!is_held && !routes->lacks_ring)
		report("the playback ports are too few for %u channels, so only the stereo master is "
		       "connected",
		       routes->ports->n_speakers);
	routes->lacks_ring = !is_held;
	for (size_t first = 0; first < routes->ports->n_speakers; first += 2) {
		const int index = ROUTE_RING + (int)first / 2;
		const char *const peer[2] = { is_held ? ports[first] : "", is_held ? ports[first + 1] : "" };

		if (strcmp(peer[0], routes->route[index][0].peer) != 0 ||
		    strcmp(peer[1], routes->route[index][1].peer) != 0)
			jack_route_replace(routes, index, peer);
	}
	jack_free((void *)ports);
}

void jack_speakers_follow_master(struct jack_routes *routes)
{
	const char **ports = playback_ports(routes);
	const bool has_ring = holds_ring(routes, ports);
	const struct route *master = routes->route[ROUTE_OF_MASTER];
	const bool is_first = !*master[0].peer && !routes->lacks_speakers;
	const char *speakers[2] = { "", "" };

	if (ports && ports[0] && !has_ring) {
		speakers[0] = ports[0];
		speakers[1] = ports[1] && is_same_client(ports[0], ports[1]) ? ports[1] : ports[0];
	} else if (!has_ring && !routes->lacks_speakers) {
		report("JACK has no playback ports, so out_L and out_R are not connected");
	}
	routes->lacks_speakers = !*speakers[0];
	if (strcmp(speakers[0], master[0].peer) != 0 || strcmp(speakers[1], master[1].peer) != 0) {
		jack_route_replace(routes, ROUTE_OF_MASTER, speakers);
		if (!is_first && !routes->lacks_speakers && !jack_route_is_pulled(routes, ROUTE_OF_MASTER, 0))
			report("the default output is now %s and %s", speakers[0], speakers[1]);
	}
	jack_free((void *)ports);
}
