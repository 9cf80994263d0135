#include "server/output/jack_routes.h"

#include "base/clock.h"
#include "server/output/jack_route_state.h"
#include "server/output/jack_speakers.h"

/* A port may refuse a connection for a while after it has appeared. */
#define RETRY_NS NS_PER_S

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
		jack_speakers_follow_ring(routes);
	if (routes->follows_speakers)
		jack_speakers_follow_master(routes);
	for (int index = 0; index < N_JACK_ROUTES; index++) {
		for (int side = 0; side < 2; side++) {
			struct route *route = &routes->route[index][side];

			if (!*route->peer)
				continue;
			route->is_due |= !jack_port_by_name(routes->ports->client, route->peer) ||
			                 has_appeared(routes, route->peer, n_appeared);
			if (route->is_due)
				jack_route_try(routes, index, side);
		}
	}
	routes->n_noticed = n_appeared;
	routes->retry_ns = clock_now_ns() + RETRY_NS;
}

static void follow_stem(struct jack_routes *routes, int effect, const struct stem *stem)
{
	if (stem->is_rerouted)
		jack_route_replace(routes, effect, (const char *const[]){ stem->route[0], stem->route[1] });
	for (int side = 0; side < 2; side++)
		if (strcmp(stem->route[side], routes->route[effect][side].peer) != 0)
			jack_route_aim(routes, effect, side, stem->route[side]);
}

/* Unlike a stem, it leaves its former route even for a preset's. */
static void follow_bus(struct jack_routes *routes, int index, const struct stem *bus)
{
	const struct route *route = routes->route[index];
	const bool is_default =
		index == ROUTE_OF_MASTER && routes->wants_speakers && !*bus->route[0] && !*bus->route[1];

	for (int side = 0; bus->is_rerouted && side < 2; side++)
		jack_patching_reset(jack_route_patching(routes, index, side));
	if (index == ROUTE_OF_MASTER)
		routes->follows_speakers = is_default;
	if (is_default && bus->is_rerouted) {
		jack_route_aim(routes, ROUTE_OF_MASTER, 0, "");
		jack_route_aim(routes, ROUTE_OF_MASTER, 1, "");
		jack_speakers_follow_master(routes);
		if (routes->lacks_speakers)
			jack_route_replace(routes, ROUTE_OF_MASTER, (const char *const[]){ "", "" });
	} else if (!is_default && (bus->is_rerouted || strcmp(bus->route[0], route[0].peer) != 0 ||
	                           strcmp(bus->route[1], route[1].peer) != 0)) {
		jack_route_replace(routes, index, (const char *const[]){ bus->route[0], bus->route[1] });
	}
}

static void follow_patching(struct jack_routes *routes)
{
	routes->is_patching_unsettled = false;
	for (int i = 0; i < 2 * N_BUS_ROUTES; i++) {
		const int index = EFFECTS_MAX + i / 2;
		const jack_port_t *own = jack_route_own_port(routes, index, i % 2);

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
		jack_route_review(routes);
	for (int index = 0; index < N_ROUTES; index++)
		(index < EFFECTS_MAX ? follow_stem : follow_bus)(routes, index, &stems->of[index]);
	if (is_due)
		try_due_routes(routes, n_appeared);
	if (is_due || has_lost || has_gained || routes->is_patching_unsettled)
		follow_patching(routes);
	for (int index = 0; index < N_JACK_ROUTES; index++)
		for (int side = 0; side < 2; side++)
			jack_route_report(routes, stems, index, side);
}
