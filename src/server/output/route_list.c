#include "server/output/route_list.h"

void route_list_add(struct route_list *list, int route, const char *name, int side, const char *peer,
                    const char *origin, const char *state)
{
	struct route_row *row = &list->row[list->length++];

	*row = (struct route_row){ .origin = origin, .state = state };
	snprintf(row->name, sizeof(row->name), "%s", name);
	snprintf(row->peer, sizeof(row->peer), "%s", peer);
	route_own_port(route, name, side, row->port);
}

void route_list_without_jack(struct route_list *list, const struct preset *preset,
                             const struct jack_patching *patching)
{
	list->length = 0;
	for (int i = 0; i < 2 * N_ROUTES; i++) {
		const int route = (EFFECTS_MAX + i / 2) % N_ROUTES;
		const char *name = preset_route_name(preset, route);
		const char *peer = preset_route_peer(preset, route, i % 2);

		if (*peer)
			route_list_add(list, route, name, i % 2, peer, "route", "no-jack");
		for (int n = 0; patching && route >= EFFECTS_MAX && n < PATCHED_MAX; n++) {
			const struct patched *at = &patching[i].connection[n];

			if (*at->peer && at->is_drawn)
				route_list_add(list, route, name, i % 2, at->peer, "patchbay", "no-jack");
		}
	}
}
