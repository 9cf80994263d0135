#include "server/output/jack_route.h"

#include "base/clock.h"
#include "server/output/route_list.h"

#include <errno.h>
#include <stdlib.h>

/* PipeWire shows a connection some time after it has agreed to it, and until then cannot take it away. */
#define SHOWING_NS (5 * NS_PER_S)
/* Ports come and go in steps, which are not worth a message each. */
#define REPORT_DELAY_NS (2 * NS_PER_S)

enum { MIDI_IN = EFFECTS_MAX + ROUTE_MIDI_IN };

struct connection {
	struct connection *next;
	int index, side;
	int64_t shows_by_ns; /* or 0 once it has */
	bool is_unwanted;
	char peer[ROUTE_MAX + 1];
};

static void forget(struct connection **link)
{
	struct connection *connection = *link;

	*link = connection->next;
	free(connection);
}

void jack_routes_destroy(struct jack_routes *routes)
{
	while (routes->made)
		forget(&routes->made);
}

const jack_port_t *jack_route_own_port(const struct jack_routes *routes, int index, int side)
{
	const struct jack_ports *ports = routes->ports;

	if (index >= ROUTE_RING)
		return ports->pair[PAIR_RING + index - ROUTE_RING].side[side];
	switch (index - EFFECTS_MAX) {
	case ROUTE_MASTER:
		return ports->pair[PAIR_MASTER].side[side];
	case ROUTE_ROOM:
		return ports->pair[STEM_ROOM].side[side];
	case ROUTE_MIDI_OUT:
		return side ? NULL : ports->midi;
	case ROUTE_MIDI_IN:
		return side ? NULL : ports->midi_in;
	default:
		return ports->pair[index].side[side];
	}
}

static bool is_bus(int index)
{
	return index >= EFFECTS_MAX && index < ROUTE_RING;
}

struct jack_patching *jack_route_patching(const struct jack_routes *routes, int index, int side)
{
	return is_bus(index) ? &routes->patching[2 * (index - EFFECTS_MAX) + side] : NULL;
}

bool jack_route_is_pulled(const struct jack_routes *routes, int index, int side)
{
	return is_bus(index) && jack_patching_is_pulled(jack_route_patching(routes, index, side));
}

static bool fits(int index, const jack_port_t *port)
{
	return jack_port_flags(port) & (index == MIDI_IN ? JackPortIsOutput : JackPortIsInput) &&
	       !strcmp(jack_port_type(port),
	               route_is_midi(index) ? JACK_DEFAULT_MIDI_TYPE : JACK_DEFAULT_AUDIO_TYPE);
}

int jack_routes_check(const struct jack_routes *routes, int index, const char *peer, struct problem *problem)
{
	const jack_port_t *port = jack_port_by_name(routes->ports->client, peer);

	if (!port || fits(index, port))
		return 0;
	return problem_set(problem, -EINVAL, "\"%s\" is not %s %s", peer,
	                   route_is_midi(index) ? "a MIDI" : "an audio",
	                   index == MIDI_IN ? "output" : "input");
}

bool jack_route_is_connected(const struct jack_routes *routes, const jack_port_t *own, const char *peer)
{
	const jack_port_t *port = own ? jack_port_by_name(routes->ports->client, peer) : NULL;

	return port && jack_port_connected_to(own, jack_port_name(port));
}

void jack_route_review(struct jack_routes *routes)
{
	routes->awaits_connection = false;
	for (struct connection **link = &routes->made; *link;) {
		struct connection *made = *link;
		const jack_port_t *own = jack_route_own_port(routes, made->index, made->side);
		const bool shows = jack_route_is_connected(routes, own, made->peer);
		const bool is_awaited = !shows && clock_now_ns() < made->shows_by_ns;

		if (shows)
			made->shows_by_ns = 0;
		if (shows && made->is_unwanted && made->index == MIDI_IN)
			jack_disconnect(routes->ports->client, made->peer, jack_port_name(own));
		else if (shows && made->is_unwanted)
			jack_disconnect(routes->ports->client, jack_port_name(own), made->peer);
		routes->awaits_connection |= is_awaited;
		if (is_awaited || (shows && !made->is_unwanted))
			link = &made->next;
		else
			forget(link);
	}
}

static void remember(struct jack_routes *routes, int index, int side)
{
	struct connection *made = malloc(sizeof(*made));

	if (!made)
		return;
	*made = (struct connection){
		.next = routes->made, .index = index, .side = side, .shows_by_ns = clock_now_ns() + SHOWING_NS
	};
	memcpy(made->peer, routes->route[index][side].peer, sizeof(made->peer));
	routes->made = made;
	jack_route_review(routes);
}

static void set_state(struct route *route, enum route_state state)
{
	if (route->state == ROUTE_MADE)
		route->report_ns = clock_now_ns() + REPORT_DELAY_NS;
	route->state = state;
}

void jack_route_try(struct jack_routes *routes, int index, int side)
{
	jack_client_t *client = routes->ports->client;
	struct route *route = &routes->route[index][side];
	const jack_port_t *own = jack_route_own_port(routes, index, side);
	const jack_port_t *port = jack_port_by_name(client, route->peer);

	if (jack_route_is_pulled(routes, index, side)) {
		route->state = route->reported;
		return;
	}
	if (!own || !port || !fits(index, port)) {
		set_state(route, port ? ROUTE_REFUSED : ROUTE_NO_PORT);
		return;
	}

	const int error = jack_route_is_connected(routes, own, route->peer)
	                          ? EEXIST
	                          : jack_connect_either_way(client, own, port);

	if (!error && is_bus(index))
		jack_patching_expect(jack_route_patching(routes, index, side), jack_port_name(port));
	if (!error)
		remember(routes, index, side);
	route->is_due = error && abs(error) != EEXIST;
	if (route->is_due)
		set_state(route, ROUTE_REFUSED);
	else
		set_state(route,
		          jack_route_is_connected(routes, own, route->peer) ? ROUTE_MADE : ROUTE_ASKED);
}

void jack_route_aim(struct jack_routes *routes, int index, int side, const char *peer)
{
	struct route *route = &routes->route[index][side];

	*route = (struct route){ .is_due = *peer != '\0' };
	snprintf(route->peer, sizeof(route->peer), "%s", peer);
	if (route->is_due)
		jack_route_try(routes, index, side);
}

static bool is_same_port(jack_client_t *client, const char *a, const char *b)
{
	return *a && *b && jack_port_by_name(client, a) == jack_port_by_name(client, b);
}

void jack_route_replace(struct jack_routes *routes, int index, const char *const peer[2])
{
	for (struct connection *made = routes->made; made; made = made->next)
		if (made->index == index)
			made->is_unwanted =
				!is_same_port(routes->ports->client, made->peer, peer[made->side]);
	jack_route_review(routes);
	for (int side = 0; side < 2; side++)
		jack_route_aim(routes, index, side, peer[side]);
}
