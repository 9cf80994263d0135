#include "server/output/jack_routes.h"

#include "base/clock.h"
#include "base/report.h"

#include <errno.h>
#include <stdlib.h>

/* A port may refuse a connection for a while after it has appeared. */
#define RETRY_NS NS_PER_S
/* PipeWire shows a connection some time after it has agreed to it, and until then cannot take it away. */
#define SHOWING_NS (5 * NS_PER_S)
/* Ports come and go in steps, which are not worth a message each. */
#define REPORT_DELAY_NS (2 * NS_PER_S)

enum { MASTER = EFFECTS_MAX + ROUTE_MASTER, MIDI_IN = EFFECTS_MAX + ROUTE_MIDI_IN };

struct connection {
	struct connection *next;
	int index, side;
	int64_t shows_by_ns; /* or 0 once it has */
	bool is_unwanted;
	char peer[ROUTE_MAX + 1];
};

static void note_port(jack_port_id_t id, int has_appeared, void *context)
{
	struct jack_routes *routes = context;

	if (has_appeared) {
		routes->appeared[routes->n_appeared % APPEARED_MAX] = id;
		routes->n_appeared++;
	}
}

void jack_routes_listen(struct jack_routes *routes)
{
	for (int i = 0; i < 2 * N_BUS_ROUTES; i++)
		jack_patching_restart(&routes->patching[i]);
	jack_set_port_registration_callback(routes->ports->client, note_port, routes);
}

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

/* Or NULL. */
static const jack_port_t *own_port(const struct jack_routes *routes, int index, int side)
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

/* NULL for what is not a bus. */
static struct jack_patching *patching_of(const struct jack_routes *routes, int index, int side)
{
	return is_bus(index) ? &routes->patching[2 * (index - EFFECTS_MAX) + side] : NULL;
}

static bool is_pulled(const struct jack_routes *routes, int index, int side)
{
	return is_bus(index) && jack_patching_is_pulled(patching_of(routes, index, side));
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

/* By the port's own name, since peer may be an alias. */
static bool is_connected(const struct jack_routes *routes, const jack_port_t *own, const char *peer)
{
	const jack_port_t *port = own ? jack_port_by_name(routes->ports->client, peer) : NULL;

	return port && jack_port_connected_to(own, jack_port_name(port));
}

/* Takes away those that are unwanted, and forgets those that have gone: if one comes back, somebody else has
 * made it. */
static void review_connections(struct jack_routes *routes)
{
	routes->awaits_connection = false;
	for (struct connection **link = &routes->made; *link;) {
		struct connection *made = *link;
		const jack_port_t *own = own_port(routes, made->index, made->side);
		const bool shows = is_connected(routes, own, made->peer);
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
	review_connections(routes);
}

static void set_state(struct route *route, enum route_state state)
{
	if (route->state == ROUTE_MADE)
		route->report_ns = clock_now_ns() + REPORT_DELAY_NS;
	route->state = state;
}

static void try_route(struct jack_routes *routes, int index, int side)
{
	jack_client_t *client = routes->ports->client;
	struct route *route = &routes->route[index][side];
	const jack_port_t *own = own_port(routes, index, side);
	const jack_port_t *port = jack_port_by_name(client, route->peer);

	if (is_pulled(routes, index, side)) {
		route->state = route->reported;
		return;
	}
	if (!own || !port || !fits(index, port)) {
		set_state(route, port ? ROUTE_REFUSED : ROUTE_NO_PORT);
		return;
	}

	const int error =
		is_connected(routes, own, route->peer) ? EEXIST : jack_connect_either_way(client, own, port);

	if (!error && is_bus(index))
		jack_patching_expect(patching_of(routes, index, side), jack_port_name(port));
	if (!error)
		remember(routes, index, side);
	route->is_due = error && abs(error) != EEXIST;
	if (route->is_due)
		set_state(route, ROUTE_REFUSED);
	else
		set_state(route, is_connected(routes, own, route->peer) ? ROUTE_MADE : ROUTE_ASKED);
}

static void aim(struct jack_routes *routes, int index, int side, const char *peer)
{
	struct route *route = &routes->route[index][side];

	*route = (struct route){ .is_due = *peer != '\0' };
	snprintf(route->peer, sizeof(route->peer), "%s", peer);
	if (route->is_due)
		try_route(routes, index, side);
}

static bool is_same_port(jack_client_t *client, const char *a, const char *b)
{
	return *a && *b && jack_port_by_name(client, a) == jack_port_by_name(client, b);
}

/* Makes a pair's route afresh, and takes away the other connections that were made for it. */
static void replace(struct jack_routes *routes, int index, const char *const peer[2])
{
	for (struct connection *made = routes->made; made; made = made->next)
		if (made->index == index)
			made->is_unwanted =
				!is_same_port(routes->ports->client, made->peer, peer[made->side]);
	review_connections(routes);
	for (int side = 0; side < 2; side++)
		aim(routes, index, side, peer[side]);
}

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

static void follow_ring(struct jack_routes *routes)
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
			replace(routes, index, peer);
	}
	jack_free((void *)ports);
}

static void follow_speakers(struct jack_routes *routes)
{
	const char **ports = playback_ports(routes);
	const bool has_ring = holds_ring(routes, ports);
	const struct route *master = routes->route[MASTER];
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
		replace(routes, MASTER, speakers);
		if (!is_first && !routes->lacks_speakers && !is_pulled(routes, MASTER, 0))
			report("the default output is now %s and %s", speakers[0], speakers[1]);
	}
	jack_free((void *)ports);
}

static int explain(const struct jack_routes *routes, const struct stems *stems, int index, int side,
                   struct problem *problem)
{
	const struct route *route = &routes->route[index][side];
	char own[OWN_PORT_SIZE];

	return problem_set(
		problem, -ENOTCONN, "%s is not connected to %s: %s",
		index >= ROUTE_RING ? jack_port_short_name(own_port(routes, index, side))
				    : route_own_port(index, stems->of[index].name, side, own),
		route->peer,
		route->state == ROUTE_NO_PORT
			? "there is no such port, so the route waits for it (jack_lsp lists the ports)"
			: "JACK refuses, so connect it in a patchbay, or start jackd without -a");
}

int jack_routes_explain(const struct jack_routes *routes, const struct stems *stems, int index,
                        struct problem *problem)
{
	for (int side = 0; side < 2; side++) {
		const enum route_state state = routes->route[index][side].state;

		if (state == ROUTE_NO_PORT || state == ROUTE_REFUSED)
			return explain(routes, stems, index, side, problem);
	}
	return 0;
}

/* "jackd -a e" agrees to a connection and does not make it, so only one that shows counts as made. */
static void report_route(struct jack_routes *routes, const struct stems *stems, int index, int side)
{
	struct route *route = &routes->route[index][side];
	const jack_port_t *own = own_port(routes, index, side);
	struct problem problem;

	if (route->state == ROUTE_ASKED && is_connected(routes, own, route->peer))
		route->state = ROUTE_MADE;
	if (route->state == route->reported || !own)
		return;
	if (route->state == ROUTE_MADE) {
		report("%s is now connected to %s", jack_port_short_name(own), route->peer);
	} else if (clock_now_ns() >= route->report_ns) {
		explain(routes, stems, index, side, &problem);
		report("%s", problem.text);
	} else {
		return;
	}
	route->reported = route->state;
}

static bool has_appeared(const struct jack_routes *routes, const char *peer, size_t n_appeared)
{
	jack_client_t *client = routes->ports->client;
	const jack_port_t *port = n_appeared > routes->n_noticed ? jack_port_by_name(client, peer) : NULL;

	if (port && n_appeared - routes->n_noticed > APPEARED_MAX)
		return true;
	for (size_t i = routes->n_noticed; port && i < n_appeared; i++)
		if (jack_port_by_id(client, routes->appeared[i % APPEARED_MAX]) == port)
			return true;
	return false;
}

static void try_due_routes(struct jack_routes *routes, size_t n_appeared)
{
	if (routes->wants_speakers && routes->ports->n_speakers)
		follow_ring(routes);
	if (routes->follows_speakers)
		follow_speakers(routes);
	for (int index = 0; index < N_JACK_ROUTES; index++) {
		for (int side = 0; side < 2; side++) {
			struct route *route = &routes->route[index][side];

			if (!*route->peer)
				continue;
			route->is_due |= !jack_port_by_name(routes->ports->client, route->peer) ||
			                 has_appeared(routes, route->peer, n_appeared);
			if (route->is_due)
				try_route(routes, index, side);
		}
	}
	routes->n_noticed = n_appeared;
	routes->retry_ns = clock_now_ns() + RETRY_NS;
}

static void follow_stem(struct jack_routes *routes, int effect, const struct stem *stem)
{
	if (stem->is_rerouted)
		replace(routes, effect, (const char *const[]){ stem->route[0], stem->route[1] });
	for (int side = 0; side < 2; side++)
		if (strcmp(stem->route[side], routes->route[effect][side].peer) != 0)
			aim(routes, effect, side, stem->route[side]);
}

/* Unlike a stem, it leaves its former route even for a preset's. */
static void follow_bus(struct jack_routes *routes, int index, const struct stem *bus)
{
	const struct route *route = routes->route[index];
	const bool is_default =
		index == MASTER && routes->wants_speakers && !*bus->route[0] && !*bus->route[1];

	for (int side = 0; bus->is_rerouted && side < 2; side++)
		jack_patching_reset(patching_of(routes, index, side));
	if (index == MASTER)
		routes->follows_speakers = is_default;
	if (is_default && bus->is_rerouted) {
		aim(routes, MASTER, 0, "");
		aim(routes, MASTER, 1, "");
		follow_speakers(routes);
		if (routes->lacks_speakers)
			replace(routes, MASTER, (const char *const[]){ "", "" });
	} else if (!is_default && (bus->is_rerouted || strcmp(bus->route[0], route[0].peer) != 0 ||
	                           strcmp(bus->route[1], route[1].peer) != 0)) {
		replace(routes, index, (const char *const[]){ bus->route[0], bus->route[1] });
	}
}

static void follow_patching(struct jack_routes *routes)
{
	routes->is_patching_unsettled = false;
	for (int i = 0; i < 2 * N_BUS_ROUTES; i++) {
		const int index = EFFECTS_MAX + i / 2;
		const jack_port_t *own = own_port(routes, index, i % 2);

		if (own && jack_patching_follow(&routes->patching[i], routes->ports->client, own,
		                                routes->route[index][i % 2].peer))
			routes->is_patching_unsettled = true;
	}
}

void jack_routes_follow(struct jack_routes *routes, const struct stems *stems)
{
	const size_t n_appeared = routes->n_appeared;
	const bool has_lost = atomic_exchange(&routes->has_lost_connection, false);
	const bool has_gained = atomic_exchange(&routes->has_new_connection, false);
	const bool is_due = n_appeared != routes->n_noticed || clock_now_ns() >= routes->retry_ns;

	if (has_lost || routes->awaits_connection)
		review_connections(routes);
	for (int index = 0; index < N_ROUTES; index++)
		(index < EFFECTS_MAX ? follow_stem : follow_bus)(routes, index, &stems->of[index]);
	if (is_due)
		try_due_routes(routes, n_appeared);
	if (is_due || has_lost || has_gained || routes->is_patching_unsettled)
		follow_patching(routes);
	for (int index = 0; index < N_JACK_ROUTES; index++)
		for (int side = 0; side < 2; side++)
			report_route(routes, stems, index, side);
}

static const char *state_of(const struct jack_routes *routes, int index, int side, const char *peer,
                            const char *otherwise)
{
	if (is_connected(routes, own_port(routes, index, side), peer))
		return "connected";
	return jack_port_by_name(routes->ports->client, peer) ? otherwise : "waiting";
}

static void list_side(const struct jack_routes *routes, int index, const char *name, int side,
                      struct route_list *list)
{
	const struct route *route = &routes->route[index][side];
	const struct jack_patching *patching = patching_of(routes, index, side);
	const char *failure = route->state == ROUTE_MADE    ? "disconnected"
	                      : route->state == ROUTE_ASKED ? "connecting"
	                                                    : "refused";
	const bool is_out = is_pulled(routes, index, side);

	if (*route->peer)
		route_list_add(list, index, name, side, route->peer,
		               index >= ROUTE_RING || (index == MASTER && routes->follows_speakers)
		                       ? "default"
		                       : "route",
		               is_out ? "disconnected" : state_of(routes, index, side, route->peer, failure));
	for (int i = 0; patching && i < PATCHED_MAX; i++) {
		const struct patched *at = &patching->connection[i];

		if (*at->peer && at->is_drawn && !at->was_route)
			route_list_add(list, index, name, side, at->peer, "patchbay",
			               state_of(routes, index, side, at->peer,
			                        at->has_shown ? "disconnected" : "connecting"));
	}
}

void jack_routes_list(const struct jack_routes *routes, const struct stems *stems, struct route_list *list)
{
	list->length = 0;
	for (int i = 0; i < (int)routes->ports->n_speakers && *routes->route[ROUTE_RING][0].peer; i++) {
		list_side(routes, ROUTE_RING + i / 2, "ring", i % 2, list);
		snprintf(list->row[i].port, sizeof(list->row[i].port), "out_%d", i + 1);
	}
	for (int i = 0; i < 2 * N_ROUTES; i++) {
		const int index = (EFFECTS_MAX + i / 2) % N_ROUTES;

		list_side(routes, index, stems->of[index].name, i % 2, list);
	}
}
