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

struct connection {
	struct connection *next;
	int effect, side;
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

static bool takes_audio(const jack_port_t *port)
{
	return jack_port_flags(port) & JackPortIsInput &&
	       !strcmp(jack_port_type(port), JACK_DEFAULT_AUDIO_TYPE);
}

int jack_routes_check(const struct jack_routes *routes, const char *peer, struct problem *problem)
{
	const jack_port_t *port = jack_port_by_name(routes->ports->client, peer);

	return port && !takes_audio(port)
	               ? problem_set(problem, -EINVAL, "\"%s\" is not an audio input", peer)
	               : 0;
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
		const jack_port_t *own = routes->ports->pair[made->effect].side[made->side];
		const bool shows = is_connected(routes, own, made->peer);
		const bool is_awaited = !shows && clock_now_ns() < made->shows_by_ns;

		if (shows)
			made->shows_by_ns = 0;
		if (shows && made->is_unwanted)
			jack_disconnect(routes->ports->client, jack_port_name(own), made->peer);
		routes->awaits_connection |= is_awaited;
		if (is_awaited || (shows && !made->is_unwanted))
			link = &made->next;
		else
			forget(link);
	}
}

static void remember(struct jack_routes *routes, int effect, int side)
{
	struct connection *made = malloc(sizeof(*made));

	if (!made)
		return;
	*made = (struct connection){ .next = routes->made,
		                     .effect = effect,
		                     .side = side,
		                     .shows_by_ns = clock_now_ns() + SHOWING_NS };
	memcpy(made->peer, routes->route[effect][side].peer, sizeof(made->peer));
	routes->made = made;
	review_connections(routes);
}

static void set_state(struct route *route, enum route_state state)
{
	if (route->state == ROUTE_MADE)
		route->report_ns = clock_now_ns() + REPORT_DELAY_NS;
	route->state = state;
}

static void try_route(struct jack_routes *routes, int pair, int side)
{
	jack_client_t *client = routes->ports->client;
	struct route *route = &routes->route[pair][side];
	const jack_port_t *own = routes->ports->pair[pair].side[side];
	const jack_port_t *port = jack_port_by_name(client, route->peer);

	if (!own || !port || !takes_audio(port)) {
		set_state(route, port ? ROUTE_REFUSED : ROUTE_NO_PORT);
		return;
	}

	const int error = is_connected(routes, own, route->peer)
	                          ? EEXIST
	                          : jack_connect(client, jack_port_name(own), jack_port_name(port));

	if (!error)
		remember(routes, pair, side);
	route->is_due = error && abs(error) != EEXIST;
	if (route->is_due)
		set_state(route, ROUTE_REFUSED);
	else
		set_state(route, is_connected(routes, own, route->peer) ? ROUTE_MADE : ROUTE_ASKED);
}

static void aim(struct jack_routes *routes, int pair, int side, const char *peer)
{
	struct route *route = &routes->route[pair][side];

	*route = (struct route){ .is_due = *peer != '\0' };
	snprintf(route->peer, sizeof(route->peer), "%s", peer);
	if (route->is_due)
		try_route(routes, pair, side);
}

static bool is_same_port(jack_client_t *client, const char *a, const char *b)
{
	return *a && *b && jack_port_by_name(client, a) == jack_port_by_name(client, b);
}

/* Makes a pair's route afresh, and takes away the other connections that were made for it. */
static void replace(struct jack_routes *routes, int pair, const char *const peer[2])
{
	for (struct connection *made = routes->made; made; made = made->next)
		if (made->effect == pair)
			made->is_unwanted =
				!is_same_port(routes->ports->client, made->peer, peer[made->side]);
	review_connections(routes);
	for (int side = 0; side < 2; side++)
		aim(routes, pair, side, peer[side]);
}

static bool is_same_client(const char *port, const char *other)
{
	return !strncmp(port, other, strcspn(port, ":") + 1);
}

/* PipeWire lists the default output's ports first. */
static void follow_speakers(struct jack_routes *routes)
{
	const char **ports = jack_get_ports(routes->ports->client, NULL, JACK_DEFAULT_AUDIO_TYPE,
	                                    JackPortIsPhysical | JackPortIsInput);
	const struct route *master = routes->route[PAIR_MASTER];
	const bool is_first = !*master[0].peer && !routes->lacks_speakers;
	const char *speakers[2] = { "", "" };

	if (ports && ports[0]) {
		speakers[0] = ports[0];
		speakers[1] = ports[1] && is_same_client(ports[0], ports[1]) ? ports[1] : ports[0];
	} else if (!routes->lacks_speakers) {
		report("JACK has no playback ports, so out_L and out_R are not connected");
	}
	routes->lacks_speakers = !*speakers[0];
	if (strcmp(speakers[0], master[0].peer) != 0 || strcmp(speakers[1], master[1].peer) != 0) {
		replace(routes, PAIR_MASTER, speakers);
		if (!is_first && !routes->lacks_speakers)
			report("the default output is now %s and %s", speakers[0], speakers[1]);
	}
	jack_free((void *)ports);
}

static int explain(const struct jack_routes *routes, int pair, int side, struct problem *problem)
{
	const struct route *route = &routes->route[pair][side];

	return problem_set(
		problem, -ENOTCONN, "%s_%c is not connected to %s: %s", routes->ports->pair[pair].name,
		"LR"[side], route -> peer,
		route
		-> state == ROUTE_NO_PORT
			   ? "there is no such port, so the route waits for it (jack_lsp lists the ports)"
			   : "JACK refuses, so connect it in a patchbay, or start jackd without -a");
}

int jack_routes_explain(const struct jack_routes *routes, int effect, struct problem *problem)
{
	for (int side = 0; side < 2; side++) {
		const enum route_state state = routes->route[effect][side].state;

		if (state == ROUTE_NO_PORT || state == ROUTE_REFUSED)
			return explain(routes, effect, side, problem);
	}
	return 0;
}

/* "jackd -a e" agrees to a connection and does not make it, so only one that shows counts as made. */
static void report_route(struct jack_routes *routes, int pair, int side)
{
	struct route *route = &routes->route[pair][side];
	const struct port_pair *own = &routes->ports->pair[pair];
	struct problem problem;

	if (route->state == ROUTE_ASKED && is_connected(routes, own->side[side], route->peer))
		route->state = ROUTE_MADE;
	if (route->state == route->reported || !own->side[side])
		return;
	if (route->state == ROUTE_MADE) {
		report("%s_%c is now connected to %s", own->name, "LR"[side], route -> peer);
	} else if (clock_now_ns() >= route->report_ns) {
		explain(routes, pair, side, &problem);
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
	if (routes->wants_speakers)
		follow_speakers(routes);
	for (int pair = 0; pair < N_PAIRS; pair++) {
		for (int side = 0; side < 2; side++) {
			struct route *route = &routes->route[pair][side];

			if (!*route->peer)
				continue;
			route->is_due |= !jack_port_by_name(routes->ports->client, route->peer) ||
			                 has_appeared(routes, route->peer, n_appeared);
			if (route->is_due)
				try_route(routes, pair, side);
		}
	}
	routes->n_noticed = n_appeared;
	routes->retry_ns = clock_now_ns() + RETRY_NS;
}

void jack_routes_follow(struct jack_routes *routes, const struct stems *stems)
{
	const size_t n_appeared = routes->n_appeared;

	if (atomic_exchange(&routes->has_lost_connection, false) || routes->awaits_connection)
		review_connections(routes);
	for (int effect = 0; effect < EFFECTS_MAX; effect++) {
		const struct stem *stem = &stems->of[effect];

		if (stem->is_rerouted)
			replace(routes, effect, (const char *const[]){ stem->route[0], stem->route[1] });
		for (int side = 0; side < 2; side++)
			if (strcmp(stem->route[side], routes->route[effect][side].peer) != 0)
				aim(routes, effect, side, stem->route[side]);
	}
	if (n_appeared != routes->n_noticed || clock_now_ns() >= routes->retry_ns)
		try_due_routes(routes, n_appeared);
	for (int pair = 0; pair < N_PAIRS; pair++)
		for (int side = 0; side < 2; side++)
			report_route(routes, pair, side);
}
