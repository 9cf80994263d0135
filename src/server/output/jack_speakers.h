/* Keeping the master and the ring on the default output. All functions are [jack]. */
#pragma once

#include "server/output/jack_route.h"

void jack_speakers_follow_ring(struct jack_routes *routes);

/* The master stays off an output that holds the ring. */
void jack_speakers_follow_master(struct jack_routes *routes);
