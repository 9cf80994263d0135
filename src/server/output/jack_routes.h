/* The connections that Earshot makes: the routes, and the master to the default output if it has none. Each
 * is made once for every time that its port appears, so one that the user pulls out stays out. */
#pragma once

#include "server/output/jack_route.h"

/* [jack] Both. The first comes before the client is activated. */
void jack_routes_listen(struct jack_routes *routes);

/* Makes the connections that are new, or whose ports have appeared, and reports those that it cannot make.
 * Takes away only those of a stem that is rerouted, and a bus's when its route or the default output changes.
 */
void jack_routes_follow(struct jack_routes *routes, const struct stems *stems);
