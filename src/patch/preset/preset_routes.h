/* One numbering for all that can be routed: the effects by slot, then the members of enum bus_route. */
#pragma once

#include "patch/preset/preset.h"

enum { N_ROUTES = EFFECTS_MAX + N_BUS_ROUTES, OWN_PORT_SIZE = EFFECT_NAME_MAX + sizeof("_L") };

static inline bool route_is_midi(int route)
{
	return route == EFFECTS_MAX + ROUTE_MIDI_OUT || route == EFFECTS_MAX + ROUTE_MIDI_IN;
}

/* By an effect's name, or "master", "room", "midi_out" or "midi_in". Returns its number, or -errno. */
int preset_find_route(const struct preset *preset, struct text name, struct problem *problem);

/* Empty for a free slot. */
const char *preset_route_name(const struct preset *preset, int route);

/* The other program's port, or an empty string. */
const char *preset_route_peer(const struct preset *preset, int route, int side);
void preset_set_route_peer(struct preset *preset, int route, int side, const char *peer);

/* The short name of Earshot's own port, from the route's name: "out_L", "midi_in". Returns out. */
char *route_own_port(int route, const char *name, int side, char out[OWN_PORT_SIZE]);
