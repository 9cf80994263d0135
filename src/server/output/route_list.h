/* Every route and its state, as /routes gives them. */
#pragma once

#include "patch/preset/preset_routes.h"
#include "server/output/jack_patching.h"

enum { ROUTE_LIST_MAX = 2 * N_ROUTES + 2 * N_BUS_ROUTES * PATCHED_MAX + SPEAKERS_MAX };

struct route_list {
	size_t length;
	struct route_row {
		char name[EFFECT_NAME_MAX + 1], port[OWN_PORT_SIZE], peer[ROUTE_MAX + 1];
		const char *origin, *state; /* words that earshot-osc(7) lists */
	} row[ROUTE_LIST_MAX];
};

void route_list_add(struct route_list *list, int route, const char *name, int side, const char *peer,
                    const char *origin, const char *state);

/* For when JACK cannot be asked. patching is NULL, or has one for each side of each bus. */
void route_list_without_jack(struct route_list *list, const struct preset *preset,
                             const struct jack_patching *patching);
