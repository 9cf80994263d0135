#include "patch/preset/preset_routes.h"

#include "base/words.h"

#include <errno.h>

static const char *const bus_names[N_BUS_ROUTES] = {
	[ROUTE_MASTER] = "master",
	[ROUTE_MIDI_OUT] = "midi_out",
	[ROUTE_MIDI_IN] = "midi_in",
};

/* Effects come first, since an old preset may have one of these names. */
int preset_find_route(const struct preset *preset, struct text name, struct problem *problem)
{
	const int effect = preset_find_effect(preset, name, problem);

	for (int bus = 0; effect == -ENOENT && bus < N_BUS_ROUTES; bus++) {
		const char *own = preset_route_name(preset, EFFECTS_MAX + bus);

		if (word_is(name, own))
			return EFFECTS_MAX + bus;
		word_list(problem, own);
	}
	return effect;
}

const char *preset_route_name(const struct preset *preset, int route)
{
	if (route == EFFECTS_MAX + ROUTE_ROOM)
		return preset_room_name(preset);
	if (route >= EFFECTS_MAX)
		return bus_names[route - EFFECTS_MAX];
	return preset->effect[route].kind ? preset->effect[route].name : "";
}

const char *preset_route_peer(const struct preset *preset, int route, int side)
{
	if (route >= EFFECTS_MAX)
		return preset->master.route[route - EFFECTS_MAX][side];
	return preset->effect[route].kind ? preset->effect[route].route[side] : "";
}

void preset_set_route_peer(struct preset *preset, int route, int side, const char *peer)
{
	char *field = route >= EFFECTS_MAX ? preset->master.route[route - EFFECTS_MAX][side]
	                                   : preset->effect[route].route[side];

	snprintf(memset(field, 0, ROUTE_MAX + 1), ROUTE_MAX + 1, "%s", peer);
}

char *route_own_port(int route, const char *name, int side, char out[OWN_PORT_SIZE])
{
	if (route_is_midi(route))
		snprintf(out, OWN_PORT_SIZE, "%.*s", EFFECT_NAME_MAX, name);
	else
		snprintf(out, OWN_PORT_SIZE, "%.*s_%c", EFFECT_NAME_MAX,
		         route == EFFECTS_MAX + ROUTE_MASTER ? "out" : name, "LR"[side]);
	return out;
}
