/* Telling the user what has become of the routes. All functions are [jack]. */
#pragma once

#include "server/output/jack_route.h"
#include "server/output/route_list.h"

/* Returns -ENOTCONN if a side of that route is not connected, or else 0. */
int jack_routes_explain(const struct jack_routes *routes, const struct stems *stems, int index,
                        struct problem *problem);

/* Says so if a side's state has changed. "jackd -a e" agrees to a connection and does not make it, so only
 * one that shows counts as made. */
void jack_route_report(struct jack_routes *routes, const struct stems *stems, int index, int side);

void jack_routes_list(const struct jack_routes *routes, const struct stems *stems, struct route_list *list);
