#include "server/output/jack_route_state.h"

#include "base/clock.h"
#include "base/report.h"

#include <errno.h>

static int explain(const struct jack_routes *routes, const struct stems *stems, int index, int side,
                   struct problem *problem)
{
	const struct route *route = &routes->route[index][side];
	char own[OWN_PORT_SIZE];

	return problem_set(
		problem, -ENOTCONN, "%s is not connected to %s: %s",
		index >= ROUTE_RING ? jack_port_short_name(jack_route_own_port(routes, index, side))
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

void jack_route_report(struct jack_routes *routes, const struct stems *stems, int index, int side)
{
	struct route *route = &routes->route[index][side];
	const jack_port_t *own = jack_route_own_port(routes, index, side);
	struct problem problem;

	if (route->state == ROUTE_ASKED && jack_route_is_connected(routes, own, route->peer))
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

static const char *state_of(const struct jack_routes *routes, int index, int side, const char *peer,
                            const char *otherwise)
{
	if (jack_route_is_connected(routes, jack_route_own_port(routes, index, side), peer))
		return "connected";
	return jack_port_by_name(routes->ports->client, peer) ? otherwise : "waiting";
}

static void list_side(const struct jack_routes *routes, int index, const char *name, int side,
                      struct route_list *list)
{
	const struct route *route = &routes->route[index][side];
	const struct jack_patching *patching = jack_route_patching(routes, index, side);
	const char *failure = route->state == ROUTE_MADE    ? "disconnected"
	                      : route->state == ROUTE_ASKED ? "connecting"
	                                                    : "refused";
	const bool is_out = jack_route_is_pulled(routes, index, side);

	if (*route->peer)
		route_list_add(list, index, name, side, route->peer,
		               index >= ROUTE_RING || (index == ROUTE_OF_MASTER && routes->follows_speakers)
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
