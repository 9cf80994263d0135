/* The thread that takes batches from NATS. */
#pragma once

#include "bus/bus.h"
#include "server/desk.h"

struct subscription;

/* Borrows the desk and the settings' strings. Without a subject it takes every source. Returns 0 or -errno.
 */
int subscription_start(struct subscription **out, struct desk *desk, const struct bus_settings *settings,
                       struct problem *problem);

/* Takes in what has already arrived, then ends. subscription may be NULL. */
void subscription_stop(struct subscription *subscription);
